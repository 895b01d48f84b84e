package jettywatchdog.worker.session;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import jettywatchdog.worker.session.SessionCodec.UnstorableException;
import org.eclipse.jetty.session.SessionData;

/** Joins what two workers have each made of one state of a session, attribute by attribute. */
record SessionMerge(byte[] bytes, long timeout) {
    /** Each entry may lead to the whole session, so only this many of its objects decide its place. */
    private static final int OBJECTS_TO_SORT_BY = 64;

    /**
     * Must run with the application's class loader.
     *
     * @throws UnstorableException also if both seem to have changed one attribute. Equal values can have
     *     different bytes, so keeping the rest could store half of a request that was in no conflict.
     */
    static SessionMerge of(byte[] before, byte[] own, byte[] other) throws IOException, ClassNotFoundException, UnstorableException {
        SessionData base = SessionCodec.deserialize("", before);
        SessionData ours = SessionCodec.deserialize("", own);
        SessionData merged = SessionCodec.deserialize("", other);
        Set<String> names = new TreeSet<>(base.getKeys());
        names.addAll(ours.getKeys());
        for (String name : names) {
            if (agree(name, ours, base) || agree(name, ours, merged)) continue;
            if (!agree(name, merged, base)) throw new UnstorableException("its attribute \"" + name + "\" cannot be merged");
            merged.setAttribute(name, ours.getAttribute(name));
        }
        if (merged.getMaxInactiveMs() == base.getMaxInactiveMs()) merged.setMaxInactiveMs(ours.getMaxInactiveMs());
        return new SessionMerge(SessionCodec.serialize(merged), merged.getMaxInactiveMs());
    }

    private static boolean agree(String name, SessionData one, SessionData other) throws IOException {
        return Arrays.equals(bytesOf(one.getAttribute(name), false), bytesOf(other.getAttribute(name), false));
    }

    /** Sorts hash tables, because keys without hashCode have another order in each copy. */
    private static byte[] bytesOf(Object value, boolean isSortKey) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes) {
            private int objects;

            {
                enableReplaceObject(true);
            }

            @Override
            protected Object replaceObject(Object object) throws IOException {
                boolean isTable = object != null && (object.getClass() == HashSet.class || object.getClass() == HashMap.class);
                if (isSortKey && (isTable || ++objects > OBJECTS_TO_SORT_BY)) return null;
                return isTable ? new Object[] {object.getClass(), sortedEntries(object)} : object;
            }
        }) {
            out.writeObject(value);
        }
        return bytes.toByteArray();
    }

    private static Object[] sortedEntries(Object table) throws IOException {
        Object[] entries = table instanceof Map<?, ?> map
                ? map.entrySet().stream().map(entry -> new Object[] {entry.getKey(), entry.getValue()}).toArray()
                : ((Set<?>) table).toArray();
        Map<Object, Integer> places = new IdentityHashMap<>();
        for (Object entry : entries) places.put(entry, Arrays.hashCode(SessionCodec.digest(bytesOf(entry, true))));
        Arrays.sort(entries, Comparator.comparing(places::get));
        return entries;
    }
}
