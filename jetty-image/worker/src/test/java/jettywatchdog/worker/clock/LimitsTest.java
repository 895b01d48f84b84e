package jettywatchdog.worker.clock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import jettywatchdog.worker.support.Durations;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LimitsTest {
    private static final Duration USUAL = Duration.ofSeconds(30);

    @ParameterizedTest
    @CsvSource({
        "GET, /reports, 300", "GET, /reports/2026/may.pdf, 300", "GET, /reportsx, 30", "GET, /reports/quick, 1",
        "DELETE, /reports/old/1, 20", "GET, /reports/old/1, 10", "POST, /import, 600", "GET, /import, 30", "POST, /import/x, 30",
        "GET, /a/b.pdf, 60", "HEAD, /my files, 5", "PUT, /anything, 7", "PUT, /b.pdf, 60", "GET, /events, -1"
    })
    void theMostSpecificRuleGivesTheLimit(String method, String path, long seconds) {
        Limits limits = Limits.parse("*.pdf=1m,/reports/*=5m, post  /import = 10 min ,\r\n/events=OFF; /reports/quick=1,"
                + " /reports/old/*=10s, DELETE /reports/old/*=20s, GET /my%20files=5s, PUT /*=7s,", USUAL);
        assertEquals(seconds < 0 ? Durations.OFF : Duration.ofSeconds(seconds), limits.of(method, path));
        assertEquals(limits, Limits.parse(String.join(",", limits.rules().stream().map(Object::toString).toList()), limits.usual()));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', value = {
        "/reports/*|is not a rule", "reports/*=5m|no path pattern", "/a/*/b=5m|no path pattern", "/a*=5m|no path pattern",
        "/a?b=5m|no path pattern", "/a=5m /b=1m|commas between", "/a%=5m|no path pattern", "/a=soon|no duration", "/a=|no duration",
        "/a=1m, /a=2m|repeats a path"
    })
    void aBadRuleIsNamedWithItsFix(String typed, String words) {
        String message = assertThrows(IllegalArgumentException.class, () -> Limits.parse(typed, USUAL)).getMessage();
        assertTrue(message.startsWith("In TIME_LIMITS") && message.contains(words), message);
    }
}
