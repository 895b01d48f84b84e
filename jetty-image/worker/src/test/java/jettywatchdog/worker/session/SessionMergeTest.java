package jettywatchdog.worker.session;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import org.eclipse.jetty.session.SessionData;
import org.junit.jupiter.api.Test;

class SessionMergeTest {
    private static byte[] session(long timeout, Map<String, Object> attributes) throws Exception {
        SessionData data = new SessionData("", "", "", 1, 1, 1, timeout);
        attributes.forEach(data::setAttribute);
        return SessionCodec.serialize(data);
    }

    @Test
    void eachSideKeepsWhatOnlyItHasSetChangedOrRemoved() throws Exception {
        SessionMerge merge = SessionMerge.of(
                session(10, Map.of("cart", 1, "login", "ada", "step", 1)),
                session(20, Map.of("cart", 2, "login", "ada", "colour", "red")),
                session(10, Map.of("cart", 1, "step", 1, "size", 9)));
        SessionData merged = SessionCodec.deserialize("", merge.bytes());
        assertEquals(Map.of("cart", 2, "colour", "red", "size", 9), Map.copyOf(merged.getAllAttributes()));
        assertEquals(20, merged.getMaxInactiveMs());
        assertEquals(List.of(), merge.lost());
    }

    @Test
    void whereBothDifferTheStoredValueStaysAndIsNamed() throws Exception {
        SessionMerge merge = SessionMerge.of(
                session(10, Map.of("cart", 1, "login", "ada", "step", 1)),
                session(10, Map.of("cart", 2, "login", "bob", "step", 2)),
                session(10, Map.of("cart", 3, "step", 2)));
        assertEquals(Map.of("cart", 3, "step", 2), Map.copyOf(SessionCodec.deserialize("", merge.bytes()).getAllAttributes()));
        assertEquals(List.of("cart", "login"), merge.lost());
    }
}
