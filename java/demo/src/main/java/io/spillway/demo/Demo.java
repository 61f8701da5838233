package io.spillway.demo;

/** A tour of Spillway. It ends with an exception if anything is not as it says. */
public final class Demo {
    private Demo() {}

    public static void main(String[] arguments) throws Exception {
        Console.heading("1. A TPC-H join in Flink SQL, on an embedded cluster of two TaskManagers");
        JoinTour.run();
        Console.heading("2. Release by the scheduler waits for no consumer");
        ReleaseTour.byTheScheduler();
        Console.heading("3. Release by consumption needs no scheduler");
        ReleaseTour.byConsumption();
        Console.heading("4. With a remote copy, a lost TaskManager costs no finished work");
        LossTour.run();
    }
}
