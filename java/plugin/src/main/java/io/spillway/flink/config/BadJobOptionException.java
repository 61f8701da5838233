package io.spillway.flink.config;

import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;

/** Ends the job whatever its restart strategy, since a retry would have the same options. */
@Internal
@ThrowableAnnotation(ThrowableType.NonRecoverableError)
public final class BadJobOptionException extends IOException {
    private static final long serialVersionUID = 1L;

    public BadJobOptionException(String mistakes) {
        super("Spillway refuses the options of this job. " + mistakes);
    }
}
