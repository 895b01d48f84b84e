package jettywatchdog.worker.session;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Map;
import jettywatchdog.worker.session.SessionCodec.UnstorableException;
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
    }

    @Test
    void whereBothDifferNothingIsMergedAndTheAttributeIsNamed() throws Exception {
        byte[] before = session(10, Map.of("cart", 1, "login", "ada", "step", 1));
        byte[] other = session(10, Map.of("cart", 3, "step", 2));
        byte[] changesTheChanged = session(10, Map.of("cart", 2, "login", "ada", "step", 2));
        byte[] changesTheRemoved = session(10, Map.of("cart", 1, "login", "bob", "step", 2));
        assertEquals("its attribute \"cart\" cannot be merged",
                assertThrows(UnstorableException.class, () -> SessionMerge.of(before, changesTheChanged, other)).getMessage());
        assertEquals("its attribute \"login\" cannot be merged",
                assertThrows(UnstorableException.class, () -> SessionMerge.of(before, changesTheRemoved, other)).getMessage());
    }

    @Test
    void theSameChangeOnBothSidesIsNoConflict() throws Exception {
        SessionMerge merge = SessionMerge.of(
                session(10, Map.of("step", 1)), session(10, Map.of("step", 2, "size", 9)), session(10, Map.of("step", 2)));
        assertEquals(Map.of("step", 2, "size", 9), Map.copyOf(SessionCodec.deserialize("", merge.bytes()).getAllAttributes()));
    }
}
