package jettywatchdog.worker.support;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Collections;
import java.util.Map;
import org.eclipse.jetty.util.ajax.JSON;
import org.junit.jupiter.api.Test;

class JsonTest {
    private static Object sent(Object value) {
        return ((Map<?, ?>) new JSON().fromJSON(Json.encode(Map.of("value", value)))).get("value");
    }

    @Test
    void textsAndListsAreCutAtAnyDepth() {
        Object[] threads = (Object[]) sent(Collections.nCopies(300, Map.of("lock", "x".repeat(1001))));
        assertEquals(256, threads.length);
        assertEquals(Map.of("lock", "x".repeat(999) + "…"), threads[0]);
    }

    @Test
    void whatFitsOrIsMarkedStaysWhole() {
        assertEquals("x".repeat(1000), sent("x".repeat(1000)));
        assertEquals("x".repeat(5000), sent(new Json.Uncut("x".repeat(5000))));
        assertEquals(Map.of("limit", 1.5), sent(new JSON.Literal("{\"limit\":1.5}")));
    }

    @Test
    void everyTextCanBeStored() {
        assertEquals("a?b", sent("a\0b"));
        assertEquals("x".repeat(998) + "?…", sent("x".repeat(998) + "😀😀"));
    }
}
