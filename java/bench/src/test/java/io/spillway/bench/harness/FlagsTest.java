package io.spillway.bench.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.spillway.bench.harness.Flags.Flag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FlagsTest {
    private static final Flag TURNS = new Flag("turns", "3", "");
    private static final Flag FULL = Flag.toggle("full", "");

    @Test
    void aFlagThatIsLeftOutHasItsDefault() {
        assertThat(parse("--full").integer(TURNS)).isEqualTo(3);
        assertThat(parse("--full --turns 5").integer(TURNS)).isEqualTo(5);
        assertThat(parse("--full --turns 5").has(FULL)).isTrue();
        assertThat(parse("--turns 5").has(FULL)).isFalse();
    }

    @ParameterizedTest
    @CsvSource({
        "--turns many, --turns takes a whole number",
        "--turns 0, --turns takes 1 to 9",
        "--runs 2, --runs",
        "--full yes, Unexpected [yes]"
    })
    void aMistakeIsNamed(String line, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> parse(line).integer(TURNS, 1, 9))
                .withMessageContaining(message);
    }

    private static Flags parse(String line) {
        return new Flags("bench", line.split(" ", -1), TURNS, FULL);
    }
}
