package jettywatchdog.worker.session;

import java.io.IOException;
import java.lang.ref.SoftReference;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.ConcurrentModificationException;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import jettywatchdog.worker.clock.NativeThread;
import jettywatchdog.worker.session.SessionCodec.UnstorableException;
import jettywatchdog.worker.session.SessionTable.Row;
import jettywatchdog.worker.session.SessionTable.Stamp;
import jettywatchdog.worker.session.SessionTable.UnavailableException;
import org.eclipse.jetty.session.ManagedSession;
import org.eclipse.jetty.session.SessionData;
import org.eclipse.jetty.session.SessionManager;
import org.eclipse.jetty.util.thread.AutoLock;

/**
 * This worker's copy of a session, and how it stands to the session's row. Jetty's lock on a session
 * is never held across a query, because the application's threads would wait for it on the clock.
 */
@SuppressWarnings("try")
final class StoredSession extends ManagedSession {
    private static final Stamp NONE = new Stamp(0, 0);

    /** A row's expiry may lag by this share of the timeout, up to a minute, to spare most reads a write. */
    private static final int LAG_DIVISOR = 100;
    private static final long LONGEST_LAG = 60_000;

    private static final Set<String> SET_BY_JETTY = Set.of("org.eclipse.jetty.security.sessionCreatedSecure");

    private static final int MERGE_ATTEMPTS = 3;
    private static final long ROW_WAIT_MILLIS = 10;

    private enum Presence { NONE, POSSIBLE, CERTAIN }

    private enum Refresh { DONE, ENDED, SAVE_FIRST }

    private final Sessions sessions;
    private final long writer = newWriter();
    private final AtomicLong snapshots = new AtomicLong();
    private final AtomicLong uses = new AtomicLong();
    private final AtomicInteger serializers = new AtomicInteger();
    private final ReentrantLock rowLock = new ReentrantLock();
    private volatile boolean isMerging;

    // Guarded by rowLock.
    private String key;
    private Presence row = Presence.NONE;
    private Stamp base = NONE;
    private byte[] digest;
    private SoftReference<byte[]> lastStored = new SoftReference<>(null); // Only a merge needs it, so it may give way.
    private long expires;
    private long newestSnapshot;

    StoredSession(SessionManager manager, SessionData data, Sessions sessions) {
        super(manager, data);
        this.sessions = sessions;
        this.key = keyOf(manager, data.getId(), sessions);
    }

    static String keyOf(SessionManager manager, String id, Sessions sessions) {
        return sessions.codec.keyOf(manager.getContext().getContextPath(), id);
    }

    /** Returns null if there is no such session, or none that can be read whole. */
    static StoredSession load(SessionManager manager, String id, Sessions sessions) throws UnavailableException {
        String key = keyOf(manager, id, sessions);
        Row found = sessions.isDeleted(key) ? null : sessions.table.read(key, 0, NONE);
        SessionData data = found == null ? null : read(id, key, found, sessions);
        if (data == null) return null;
        StoredSession session = new StoredSession(manager, data, sessions);
        session.setResident(true);
        session.adopt(found);
        return session;
    }

    private static SessionData read(String id, String key, Row found, Sessions sessions) {
        try {
            return SessionCodec.deserialize(id, sessions.codec.unseal(key, found.data()));
        } catch (GeneralSecurityException | IOException | ClassNotFoundException | RuntimeException | Error e) {
            sessions.remarks.accept("cannot read a stored session, so its user gets a new one: " + SessionCodec.describe(e));
            return null;
        }
    }

    private void adopt(Row found) {
        row = Presence.CERTAIN;
        base = found.stamp();
        expires = found.expires();
        if (_sessionData.getMaxInactiveMs() > 0) {
            _sessionData.setExpiry(expires);
            _sessionData.setAccessed(expires - _sessionData.getMaxInactiveMs());
        }
        onSessionActivation();
        newestSnapshot = snapshots.incrementAndGet();
        try {
            // The same objects need not give the row's bytes again, and a mere read must not count as a write.
            byte[] bytes = SessionCodec.serialize(_sessionData);
            digest = SessionCodec.digest(bytes);
            lastStored = new SoftReference<>(bytes);
        } catch (UnstorableException | ConcurrentModificationException e) {
            digest = null;
            lastStored.clear();
        }
    }

    /** Takes up what other workers have done. Returns false if the session has ended there. */
    boolean refresh() throws UnavailableException {
        boolean mayHaveChanged = getRequests() > 0 || sessions.isUnsaved(this);
        Refresh outcome = tryRefresh(mayHaveChanged);
        if (outcome == Refresh.SAVE_FIRST) {
            sessions.saveAside(this, () -> true);
            outcome = tryRefresh(false);
        }
        return outcome == Refresh.DONE;
    }

    private Refresh tryRefresh(boolean mayHaveChanged) throws UnavailableException {
        lockRow();
        try {
            if (row == Presence.NONE) return Refresh.DONE;
            Row found = sessions.table.read(key, writer, base);
            // An expired session is left to Jetty, which tells the application's listeners.
            if (found == null) return row != Presence.CERTAIN || isExpiredAt(System.currentTimeMillis()) ? Refresh.DONE : Refresh.ENDED;
            if (found.data() == null) {
                expires = found.expires();
                if (_sessionData.getMaxInactiveMs() > 0) _sessionData.setExpiry(Math.max(_sessionData.getExpiry(), expires));
                return Refresh.DONE;
            }
            if (mayHaveChanged) return Refresh.SAVE_FIRST;
            SessionData newer = read(getId(), key, found, sessions);
            if (newer == null) return Refresh.ENDED;
            // In place, because a request that is still open here holds this object.
            try (AutoLock lock = lock()) {
                _sessionData.copy(newer);
            }
            adopt(found);
            return Refresh.DONE;
        } finally {
            rowLock.unlock();
        }
    }

    @Override
    protected void use() {
        super.use();
        uses.incrementAndGet();
    }

    /** How many requests have taken it up. */
    long uses() {
        return uses.get();
    }

    /**
     * Writes the session if its bytes have changed, whether or not by setAttribute.
     *
     * @param isWanted is asked once the bytes are there
     */
    void save(BooleanSupplier isWanted) throws UnavailableException {
        if (isInvalidOrInvalidating() || isBlank()) return;
        if (sessions.table.isDown()) throw new UnavailableException();
        long snapshot = snapshots.incrementAndGet();
        byte[] bytes = null;
        serializers.incrementAndGet();
        try {
            bytes = SessionCodec.serialize(_sessionData);
        } catch (ConcurrentModificationException e) {
            sessions.saveLater(this);
            return;
        } catch (UnstorableException e) {
            sessions.remarks.accept("keeps a session in its memory only, where it ends with the worker: " + e.getMessage());
        } finally {
            serializers.decrementAndGet();
        }
        lockRow();
        try {
            if (snapshot < newestSnapshot || !isWanted.getAsBoolean() || isInvalidOrInvalidating()) return;
            newestSnapshot = snapshot;
            if (bytes == null) removeRow(); // An older state must not come back.
            else write(bytes, snapshot);
        } finally {
            rowLock.unlock();
        }
    }

    boolean isBeingSerialized() {
        return serializers.get() > 0 || isMerging;
    }

    /** Every JSP makes a session for every visitor, also for those who never send the cookie back. */
    private boolean isBlank() {
        try (AutoLock lock = lock()) {
            return _newSession && snapshots.get() == 0 && SET_BY_JETTY.containsAll(_sessionData.getKeys());
        }
    }

    private void write(byte[] bytes, long snapshot) throws UnavailableException {
        long timeout = _sessionData.getMaxInactiveMs();
        long expiry = timeout > 0 ? _sessionData.getExpiry() : Long.MAX_VALUE;
        byte[] fresh = SessionCodec.digest(bytes);
        if (!Arrays.equals(fresh, digest)) {
            boolean create = row != Presence.CERTAIN;
            if (create) {
                sessions.keep(key);
                row = Presence.POSSIBLE;
            }
            digest = null; // A write that times out may still arrive.
            byte[] sealed = sessions.codec.seal(key, bytes);
            if (sessions.table.write(key, new Stamp(writer, snapshot), base, expiry, sealed, create) || merge(bytes)) {
                lastStored = new SoftReference<>(bytes); // Not after a loss, or the next merge would store what builds on it.
            }
            row = Presence.CERTAIN;
            digest = fresh;
            expires = expiry;
        } else if (timeout > 0 && expiry - expires > Math.min(timeout / LAG_DIVISOR, LONGEST_LAG)) {
            sessions.table.renew(key, expiry);
            expires = expiry;
        }
    }

    /** Adds all of this copy's changes to a row that another worker has written, or none. The next request takes up the result. */
    private boolean merge(byte[] bytes) throws UnavailableException {
        byte[] before = lastStored.get();
        String cause = "";
        try {
            for (int attempt = 0; attempt < MERGE_ATTEMPTS; attempt++) {
                Row found = sessions.table.read(key, 0, NONE);
                if (found == null) return false; // The session has ended.
                if (before == null) break;
                SessionMerge merged;
                isMerging = true;
                try {
                    merged = SessionMerge.of(before, bytes, sessions.codec.unseal(key, found.data()));
                } finally {
                    isMerging = false;
                }
                long expiry = merged.timeout() > 0 ? System.currentTimeMillis() + merged.timeout() : Long.MAX_VALUE;
                // As a writer of its own, since no copy holds what it writes.
                if (sessions.table.write(key, new Stamp(newWriter(), 0), found.stamp(), expiry, sessions.codec.seal(key, merged.bytes()), false)) return true;
            }
        } catch (UnstorableException e) {
            cause = ": " + e.getMessage();
        } catch (GeneralSecurityException | IOException | ClassNotFoundException | RuntimeException | Error e) {
            cause = ": " + SessionCodec.describe(e);
        }
        sessions.remarks.accept("lost its changes to a session that another worker had changed first" + cause);
        return false;
    }

    private static long newWriter() {
        return ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
    }

    /** For a logout, and for a new id, under which the next save makes a new row. */
    void leaveRow() {
        lockRow();
        try {
            removeRow();
            key = keyOf(_manager, getId(), sessions);
        } finally {
            rowLock.unlock();
        }
    }

    private void removeRow() {
        if (row != Presence.NONE) sessions.delete(key);
        row = Presence.NONE;
        digest = null;
    }

    /** Ends this copy without a word to the application, which has heard of it on another worker. */
    void abandon() {
        try (AutoLock lock = lock()) {
            _state = State.INVALID;
            setResident(false);
        }
    }

    void restartTimer() {
        try (AutoLock lock = lock()) {
            if (_resident && _requests == 0) _sessionInactivityTimer.schedule(calculateInactivityTimeout(System.currentTimeMillis()));
        }
    }

    /** A merge runs the application's code, which may never return, so waiting for that is on the clock. */
    private void lockRow() {
        boolean isLocked = rowLock.tryLock();
        boolean wasInterrupted = false;
        while (!isLocked) {
            try {
                isLocked = isMerging ? awaitRow() : NativeThread.offTheClock(this::awaitRow);
            } catch (InterruptedException e) {
                wasInterrupted = true;
            }
        }
        if (wasInterrupted) Thread.currentThread().interrupt();
    }

    private boolean awaitRow() throws InterruptedException {
        return rowLock.tryLock(ROW_WAIT_MILLIS, TimeUnit.MILLISECONDS);
    }
}
