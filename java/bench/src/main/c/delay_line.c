/*
 * Makes network namespaces, and carries IP packets between them with a fixed delay. Not every
 * kernel has netem, so each namespace gets a TUN device called "wire".
 *
 * Usage: delay_line HOSTS MICROSECONDS
 *
 * Host 1 is the namespace that this starts in, and the last byte of an address is its host. One
 * line of output for each host gives the path of its namespace. The namespaces have no names, so
 * they vanish with their processes. This one ends when its input does.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <linux/virtio_net.h>
#include <poll.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_HOSTS = 16,
    MAX_PACKETS = 4096,
    IP_AT = sizeof(struct virtio_net_hdr),
    HOST_AT = IP_AT + 19,
    MAX_PACKET_BYTES = IP_AT + 65535,
    NANOS_PER_SECOND = 1000000000,
};

struct packet {
    int64_t due_nanos;
    size_t length;
    unsigned char *bytes;
};

/* All wait equally long, so the oldest is always due first. */
static struct packet queue[MAX_PACKETS];
static size_t oldest, queued;

/* The standard input, and then the device of each host. */
static struct pollfd inputs[1 + MAX_HOSTS];
static int hosts;

static int64_t now_nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * NANOS_PER_SECOND + now.tv_nsec;
}

/* Like a real network card, the device takes many TCP segments in one piece. */
static int open_device(void) {
    struct ifreq request = {.ifr_name = "wire", .ifr_flags = IFF_TUN | IFF_NO_PI | IFF_VNET_HDR};
    int device = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
    if (device < 0 || ioctl(device, TUNSETIFF, &request) < 0 ||
        ioctl(device, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4) < 0) {
        err(1, "cannot make a TUN device");
    }
    return device;
}

static void receive(int device, int64_t delay_nanos) {
    while (queued < MAX_PACKETS) {
        unsigned char *bytes = malloc(MAX_PACKET_BYTES);
        if (bytes == NULL) {
            err(1, "cannot hold a packet");
        }
        ssize_t length = read(device, bytes, MAX_PACKET_BYTES);
        if (length <= HOST_AT) {
            free(bytes);
            return;
        }
        queue[(oldest + queued++) % MAX_PACKETS] =
            (struct packet){now_nanos() + delay_nanos, (size_t)length, bytes};
    }
}

static void deliver_due(void) {
    while (queued > 0 && queue[oldest].due_nanos <= now_nanos()) {
        struct packet *packet = &queue[oldest];
        int is_ipv4 = packet->bytes[IP_AT] >> 4 == 4;
        int host = packet->bytes[HOST_AT];
        if (is_ipv4 && host >= 1 && host <= hosts &&
            write(inputs[host].fd, packet->bytes, packet->length) < 0) {
            warn("dropped a packet for host %d", host);
        }
        free(packet->bytes);
        oldest = (oldest + 1) % MAX_PACKETS;
        queued--;
    }
}

int main(int count, char **arguments) {
    hosts = count == 3 ? atoi(arguments[1]) : 0;
    if (hosts < 2 || hosts > MAX_HOSTS || atoi(arguments[2]) < 0) {
        errx(2, "give a count of 2 to %d hosts, and a delay in microseconds", MAX_HOSTS);
    }
    int64_t delay_nanos = (int64_t)atoi(arguments[2]) * 1000;
    inputs[0] = (struct pollfd){.fd = STDIN_FILENO, .events = POLLIN};
    for (int host = 1; host <= hosts; host++) {
        if (host > 1 && unshare(CLONE_NEWNET) < 0) {
            err(1, "cannot make a network namespace");
        }
        int namespace = open("/proc/self/ns/net", O_RDONLY);
        if (namespace < 0) {
            err(1, "cannot hold a network namespace");
        }
        inputs[host] = (struct pollfd){.fd = open_device(), .events = POLLIN};
        printf("/proc/%d/fd/%d\n", (int)getpid(), namespace);
    }
    fflush(stdout);

    while (inputs[0].revents == 0) {
        int64_t wait_nanos = queued > 0 ? queue[oldest].due_nanos - now_nanos() : NANOS_PER_SECOND;
        wait_nanos = wait_nanos < 0 ? 0 : wait_nanos;
        struct timespec wait = {wait_nanos / NANOS_PER_SECOND, wait_nanos % NANOS_PER_SECOND};
        if (ppoll(inputs, (nfds_t)hosts + 1, &wait, NULL) < 0) {
            err(1, "cannot wait for packets");
        }
        for (int host = 1; host <= hosts; host++) {
            if (inputs[host].revents & POLLIN) {
                receive(inputs[host].fd, delay_nanos);
            }
        }
        deliver_due();
    }
    return 0;
}
