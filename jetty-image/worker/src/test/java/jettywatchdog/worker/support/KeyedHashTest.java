package jettywatchdog.worker.support;

import static org.junit.jupiter.api.Assertions.assertNotEquals;

import org.junit.jupiter.api.Test;

class KeyedHashTest {
    @Test
    void aHashDependsOnTheKeyAndOnWhereEachPartEnds() {
        assertNotEquals(new KeyedHash("one").of("a", "b"), new KeyedHash("two").of("a", "b"));
        assertNotEquals(new KeyedHash("one").of("a", "b"), new KeyedHash("one").of("ab", ""));
    }
}
