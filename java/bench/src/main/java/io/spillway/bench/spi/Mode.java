package io.spillway.bench.spi;

import io.spillway.bench.harness.Machine;

/** How much of the machine the tasks take. A shuffle's own threads can only gain from the rest. */
enum Mode {
    /** One writer, and then one reader at a time. */
    IDLE("a core idle", 1),
    /** As many writers as cores, and then as many readers at a time. */
    BUSY("all cores busy", Machine.CORES);

    final String label;
    final int tasks;

    Mode(String label, int tasks) {
        this.label = label;
        this.tasks = tasks;
    }
}
