package jettywatchdog.worker.support;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RequestsTest {
    @ParameterizedTest
    @CsvSource({
        "/report, , GET /report",
        "/report, month=may&user=ada, GET /report?month=…&user=…",
        "/a;jsessionid=SECRET/b;v=SECRET, , GET /a/b",
        "/reset, SECRET, GET /reset?…",
        "/reset, U0VDUkVU==, GET /reset?…",
        "/go, to=/x?key=SECRET;more=SECRET, GET /go?to=…",
        "/a\033[2Jb, , GET /a?[2Jb"
    })
    void aRequestIsDescribedWithoutItsSecrets(String path, String query, String described) {
        assertEquals(described, Requests.describe("GET", path, query));
    }

    @Test
    void aLongRequestIsCut() {
        assertEquals(301, Requests.describe("GET", "/" + "a".repeat(60_000), null).length());
    }
}
