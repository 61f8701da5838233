package io.spillway.flink.consume;

/** Where the buffers of some of a gate's channels come from. */
interface Source {
    int[] channels();

    /** For messages. */
    String host();

    /** The task has had this many more of the ends that ask for confirmation. */
    void confirm(int ends);

    /** Nothing more must come from it, since its channels go on from the copy. */
    void abandon();
}
