package jettywatchdog.worker.quarantine;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class QuarantineTest {
    private double now;
    private final Quarantine here = new Quarantine(() -> now, 2, () -> {});
    private final Quarantine there = new Quarantine(() -> now + 5000, 2, () -> {}); // Each JVM has its own clock.

    @Test
    void eachFailedRetryDoublesThePeriodUpToALimit() {
        List<Long> periods = new ArrayList<>();
        for (int retry = 0; retry < 7; retry++) {
            assertEquals(0, here.admit("key"));
            here.overran("key", "GET /", false);
            periods.add(here.admit("key"));
            now += periods.getLast();
        }
        assertEquals(List.of(30L, 60L, 120L, 240L, 480L, 900L, 900L), periods);
    }

    @Test
    void repeatsThatWereAlreadyRunningDoNotLengthenThePeriod() {
        for (int repeat = 0; repeat < 5; repeat++) here.overran("key", "GET /", false);
        assertEquals(30, here.admit("key"));
    }

    @Test
    void oneRetryRunsAtATimeAndItsSuccessLiftsTheQuarantineEverywhere() {
        here.overran("key", "GET /", false);
        List<Map<?, ?>> first = here.toJson();
        now += 10;
        there.merge(here.toJson());
        assertEquals(20, there.admit("key"));

        now += 20;
        assertEquals(0, there.admit("key"));
        here.merge(there.toJson());
        assertNotEquals(0, here.admit("key"));
        assertNotEquals(0, there.admit("key"));

        there.succeeded("key");
        here.merge(there.toJson());
        here.merge(first);
        assertEquals(0, here.admit("key"));
    }

    @Test
    void overrunsOfARequestWithABodyAddUpAcrossWorkers() {
        here.overran("key", "POST /", true);
        there.merge(here.toJson());
        there.overran("key", "POST /", true);
        here.merge(there.toJson());
        assertEquals(0, here.admit("key"));
        here.overran("key", "POST /", true);
        assertEquals(30, here.admit("key"));
    }

    @Test
    void theStateIsBoundedInSizeAndAge() {
        for (int n = 0; n < 1000; n++, now += 0.01) here.overran("key" + n, "GET /", false);
        assertEquals(Quarantine.MOST_ENTRIES, here.toJson().size());
        assertNotEquals(0, here.admit("key999"));
        now += 4000;
        here.forget();
        assertTrue(here.isEmpty());
    }
}
