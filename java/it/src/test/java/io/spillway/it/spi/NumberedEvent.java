package io.spillway.it.spi;

import java.io.IOException;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.runtime.event.TaskEvent;

/** An event of a class that neither Flink nor Spillway knows. Flink needs it to be public. */
public final class NumberedEvent extends TaskEvent {
    private int number;
    private String padding;

    public NumberedEvent() {
        this(0, 0);
    }

    NumberedEvent(int number, int paddingBytes) {
        this.number = number;
        this.padding = "x".repeat(paddingBytes);
    }

    @Override
    public void write(DataOutputView target) throws IOException {
        target.writeInt(number);
        target.writeUTF(padding);
    }

    @Override
    public void read(DataInputView source) throws IOException {
        number = source.readInt();
        padding = source.readUTF();
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof NumberedEvent event
                && number == event.number
                && padding.equals(event.padding);
    }

    @Override
    public int hashCode() {
        return number;
    }

    @Override
    public String toString() {
        return "event " + number;
    }
}
