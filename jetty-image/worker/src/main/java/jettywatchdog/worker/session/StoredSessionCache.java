package jettywatchdog.worker.session;

import java.util.HashSet;
import java.util.Set;
import jettywatchdog.worker.session.SessionTable.UnavailableException;
import org.eclipse.jetty.session.DefaultSessionCache;
import org.eclipse.jetty.session.ManagedSession;
import org.eclipse.jetty.session.SessionData;
import org.eclipse.jetty.session.SessionManager;

/**
 * One application's sessions in memory, each checked against its row before use. Jetty's own store
 * stays the null one: its calls come under the session's lock, and know nothing of stale copies.
 */
final class StoredSessionCache extends DefaultSessionCache {
    private final Sessions sessions;

    StoredSessionCache(SessionManager manager, Sessions sessions) {
        super(manager);
        this.sessions = sessions;
    }

    @Override
    public ManagedSession newSession(SessionData data) {
        return new StoredSession(getSessionManager(), data, sessions);
    }

    @Override
    public ManagedSession get(String id) throws Exception {
        bringUpToDate(id);
        return super.get(id);
    }

    /** Jetty also calls from another application's request, with that one's class loader. */
    private void bringUpToDate(String id) {
        _context.run(() -> {
            if (doGet(id) instanceof StoredSession cached) refresh(cached);
            else load(id);
        });
    }

    private void load(String id) {
        try {
            StoredSession loaded = StoredSession.load(getSessionManager(), id, sessions);
            if (loaded != null && doPutIfAbsent(id, loaded) != null) loaded.abandon();
        } catch (UnavailableException e) {
            // The user gets a new session.
        }
    }

    private void refresh(StoredSession session) {
        try {
            if (!session.refresh()) drop(session);
        } catch (UnavailableException e) {
            // The copy is the best that there is.
        }
    }

    private void drop(StoredSession session) {
        session.abandon();
        doDelete(session.getId());
    }

    @Override
    public void commit(ManagedSession session) {
        Sessions.COMMITTED.add((StoredSession) session);
    }

    @Override
    public void release(ManagedSession session) throws Exception {
        super.release(session);
        Sessions.RELEASED.add((StoredSession) session);
    }

    /** Applications that share a cookie share the id, and Jetty changes or ends it in all of them. */
    @Override
    public ManagedSession renewSessionId(String oldId, String newId, String oldExtendedId, String newExtendedId) throws Exception {
        bringUpToDate(oldId);
        return super.renewSessionId(oldId, newId, oldExtendedId, newExtendedId);
    }

    @Override
    protected void renewSessionId(ManagedSession session, String newId, String newExtendedId) throws Exception {
        super.renewSessionId(session, newId, newExtendedId);
        if (session instanceof StoredSession renamed) {
            renamed.leaveRow();
            sessions.saveLater(renamed);
        }
    }

    @Override
    public ManagedSession delete(String id) throws Exception {
        if (doGet(id) == null) bringUpToDate(id);
        // A copy that expires in an outage may be stale, and its row alive. The sidecar removes expired rows.
        if (doGet(id) instanceof StoredSession session && !(sessions.table.isDown() && session.isExpiredAt(System.currentTimeMillis()))) {
            session.leaveRow();
        }
        return super.delete(id);
    }

    /** A copy that has been idle here may be in use elsewhere, and then lives on here too. */
    @Override
    public Set<String> checkExpiration(Set<String> candidates) {
        Set<String> expired = new HashSet<>();
        for (String id : candidates) {
            if (!(doGet(id) instanceof StoredSession session)) continue;
            bringUpToDate(id);
            if (session.isExpiredAt(System.currentTimeMillis())) expired.add(id);
            else session.restartTimer();
        }
        return super.checkExpiration(expired);
    }
}
