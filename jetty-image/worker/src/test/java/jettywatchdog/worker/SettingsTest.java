package jettywatchdog.worker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
    private static long limit(String typed, String webapps) {
        return Settings.from(Map.of("HOSTNAME", "0123456789ab", "REQUEST_TIME_LIMIT", typed, "WEBAPPS", webapps))
                .limit()
                .toMillis();
    }

    @ParameterizedTest
    @CsvSource(quoteCharacter = '|', value = {
        "30, 30000", "30s, 30000", "500ms, 500", "1.5s, 1500", ".5, 500", "2m, 120000", "1m30s, 90000", "1h, 3600000",
        "1M 30S, 90000", "2 minutes, 120000", "|  45 Sec\r|, 45000", "\"10s\", 10000", "' 10s ', 10000"
    })
    void limitsAsPeopleTypeThem(String typed, long milliseconds) {
        assertEquals(milliseconds, limit(typed, "./webapps"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"soon", "-5", "0", "99ms", "25h", "1m30", "1,5s", "5 s s", "1e3", "s", "99999999999999999999"})
    void aBadLimitIsNamedWithItsFix(String typed) {
        String message = assertThrows(IllegalArgumentException.class, () -> limit(typed, "")).getMessage();
        assertTrue(message.startsWith("REQUEST_TIME_LIMIT=" + typed + " is not") && message.contains("like 30s"), message);
    }

    @Test
    void theDemoHasAShorterDefault() {
        assertEquals(3000, limit("", " "));
        assertEquals(30000, limit(" ", "./webapps"));
    }

    @Test
    void aChosenHostNameIsRefused() {
        assertThrows(IllegalArgumentException.class, () -> Settings.from(Map.of("HOSTNAME", "shop")));
    }
}
