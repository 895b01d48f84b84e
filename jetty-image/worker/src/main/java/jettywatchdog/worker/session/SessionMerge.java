package jettywatchdog.worker.session;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.eclipse.jetty.session.SessionData;

/**
 * Joins what two workers have each made of one state of a session, attribute by attribute.
 *
 * @param lost the attributes that both have changed, and that stay as the other worker has them
 */
record SessionMerge(byte[] bytes, long timeout, List<String> lost) {
    /** Must run with the application's class loader. */
    static SessionMerge of(byte[] before, byte[] own, byte[] other)
            throws IOException, ClassNotFoundException, SessionCodec.UnstorableException {
        SessionData base = SessionCodec.deserialize("", before);
        SessionData ours = SessionCodec.deserialize("", own);
        SessionData merged = SessionCodec.deserialize("", other);
        Set<String> names = new TreeSet<>(base.getKeys());
        names.addAll(ours.getKeys());
        List<String> lost = new ArrayList<>();
        for (String name : names) {
            if (agree(name, ours, base) || agree(name, ours, merged)) continue;
            if (agree(name, merged, base)) merged.setAttribute(name, ours.getAttribute(name));
            else lost.add(name);
        }
        if (merged.getMaxInactiveMs() == base.getMaxInactiveMs()) merged.setMaxInactiveMs(ours.getMaxInactiveMs());
        return new SessionMerge(SessionCodec.serialize(merged), merged.getMaxInactiveMs(), lost);
    }

    private static boolean agree(String name, SessionData one, SessionData other) throws IOException {
        return Arrays.equals(bytesOf(one.getAttribute(name)), bytesOf(other.getAttribute(name)));
    }

    private static byte[] bytesOf(Object value) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(value);
        }
        return bytes.toByteArray();
    }
}
