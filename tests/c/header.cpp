// The header needs no other, and links from C++.
#include <spillway.h>

int main() { return spillway_store_close(0) == SPILLWAY_INVALID_HANDLE ? 0 : 1; }
