package jettywatchdog.worker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.Map;
import jettywatchdog.worker.support.Durations;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
    private static Settings with(String name, String typed) {
        return Settings.from(Map.of("HOSTNAME", "0123456789ab", name, typed), false);
    }

    private static String refusal(String name, String typed) {
        return assertThrows(IllegalArgumentException.class, () -> with(name, typed)).getMessage();
    }

    @ParameterizedTest
    @CsvSource(quoteCharacter = '|', value = {
        "30, 30000", "30s, 30000", "500ms, 500", "1.5s, 1500", ".5, 500", "2m, 120000", "1m30s, 90000", "1h, 3600000",
        "1M 30S, 90000", "2 minutes, 120000", "|  45 Sec\r|, 45000", "\"10s\", 10000", "' 10s ', 10000", "| |, 30000"
    })
    void limitsAsPeopleTypeThem(String typed, long milliseconds) {
        assertEquals(milliseconds, with("REQUEST_TIME_LIMIT", typed).limits().usual().toMillis());
    }

    @ParameterizedTest
    @ValueSource(strings = {"soon", "off", "-5", "0", "99ms", "25h", "1m30", "1,5s", "5 s s", "1e3", "s", "99999999999999999999"})
    void aBadLimitIsNamedWithItsFix(String typed) {
        String message = refusal("REQUEST_TIME_LIMIT", typed);
        assertTrue(message.startsWith("REQUEST_TIME_LIMIT=" + typed + " is not") && message.contains("like 30s"), message);
    }

    @Test
    void theDemoHasAShorterDefault() {
        assertEquals(Duration.ofSeconds(3), Settings.from(Map.of("HOSTNAME", "0123456789ab"), true).limits().usual());
    }

    @Test
    void aChosenHostNameIsRefused() {
        assertThrows(IllegalArgumentException.class, () -> Settings.from(Map.of("HOSTNAME", "shop"), false));
    }

    @Test
    void theOtherSettingsAsPeopleTypeThem() {
        assertEquals(new Recycling.Bounds(Durations.OFF, Long.MAX_VALUE, Long.MAX_VALUE), with("RECYCLE_AGE", "").recycling());
        assertEquals(Duration.ofDays(7), with("RECYCLE_AGE", "7 Days").recycling().age());
        assertEquals(100_000, with("RECYCLE_REQUESTS", "100,000").recycling().requests());
        assertEquals(3L << 29, with("RECYCLE_MEMORY", "1.5 GB").recycling().bytes());
        assertEquals(Durations.OFF, with("SLOW_REQUEST", "Off").slowRequest());
        assertEquals(Duration.ofMinutes(1), with("TIME_LIMITS", "\"*.pdf=1m,\"").limits().of("GET", "/a.pdf"));
        assertFalse(with("SESSIONS", " Memory\r").storedSessions());
        assertTrue(refusal("RECYCLE_MEMORY", "800").contains("like 800m"));
        assertTrue(refusal("SESSIONS", "redis").contains("database or memory"));
    }
}
