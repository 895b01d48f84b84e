package jettywatchdog.worker;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import jettywatchdog.worker.SessionTable.UnavailableException;
import org.eclipse.jetty.http.MetaData;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpStream;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.session.SessionCacheFactory;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.Scheduler;

/**
 * Keeps sessions in PostgreSQL, and decides when they are saved: before a response begins, before it
 * ends, and in the background after the request. What an outage holds up is caught up with afterwards.
 */
final class Sessions extends Handler.Wrapper {
    private static final Duration PAUSE = Duration.ofMillis(20);
    private static final Duration RETRY = Duration.ofSeconds(1);

    /** Jetty names a request's sessions only just before its headers are sent, on the same thread. */
    private static final ThreadLocal<List<StoredSession>> COMMITTED = new ThreadLocal<>();

    final SessionTable table;
    final SessionCodec codec;
    final Notes notes;

    private final Set<StoredSession> unsaved = ConcurrentHashMap.newKeySet();
    private final Set<String> undeleted = ConcurrentHashMap.newKeySet();
    private final Thread background = Thread.ofPlatform().name("watchdog-sessions").daemon().unstarted(this::catchUp);

    Sessions(Scheduler scheduler, Notes notes) throws IOException {
        this.table = new SessionTable(scheduler);
        this.notes = notes;
        this.codec = new SessionCodec(Secrets.read("sessions"));
    }

    void install(Server server) {
        server.addBean((SessionCacheFactory) manager -> new StoredSessionCache(manager, this));
        server.insertHandler(this);
    }

    void connect() {
        background.start();
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) throws Exception {
        request.addHttpStreamWrapper(stream -> new SavingStream(stream, Request.as(request, TimedRequest.class)));
        return super.handle(request, response, callback);
    }

    private final class SavingStream extends HttpStream.Wrapper {
        private final TimedRequest request;
        private List<StoredSession> sessions;

        SavingStream(HttpStream wrapped, TimedRequest request) {
            super(wrapped);
            this.request = request;
        }

        @Override
        public void send(MetaData.Request head, MetaData.Response response, boolean last, ByteBuffer content, Callback callback) {
            if (response != null && (sessions = COMMITTED.get()) != null) COMMITTED.remove();
            if (sessions == null || (response == null && !last) || request.isRunaway()) {
                super.send(head, response, last, content, callback);
                return;
            }
            Runnable saveAndSend = () -> {
                try {
                    sessions.forEach(Sessions.this::save);
                } finally {
                    super.send(head, response, last, content, callback);
                }
            };
            // Another thread may be the selector, which must not wait.
            if (request.hasCurrentThread()) saveAndSend.run();
            else getServer().getThreadPool().execute(saveAndSend);
        }
    }

    void saveWithResponse(StoredSession session) {
        if (COMMITTED.get() == null) COMMITTED.set(new ArrayList<>(1));
        COMMITTED.get().add(session);
    }

    private void save(StoredSession session) {
        session.getSessionManager().getContext().run(() -> {
            try {
                session.save();
            } catch (UnavailableException e) {
                saveLater(session);
            }
        });
    }

    void saveLater(StoredSession session) {
        if (unsaved.add(session)) LockSupport.unpark(background);
    }

    void delete(String key) {
        undeleted.add(key);
        try {
            table.delete(key);
            undeleted.remove(key);
        } catch (UnavailableException e) {
            LockSupport.unpark(background);
        }
    }

    /** Calls off a deletion that an outage has held up. */
    void keep(String key) {
        undeleted.remove(key);
    }

    boolean isDeleted(String key) {
        return undeleted.contains(key);
    }

    private void catchUp() {
        table.recover();
        while (true) {
            LockSupport.parkNanos(RETRY.toNanos());
            if (table.isDown()) table.recover();
            flush();
            sleep(table.isDown() ? RETRY : PAUSE);
        }
    }

    synchronized void flush() {
        if (table.isDown()) {
            unsaved.removeIf(StoredSession::isInvalidOrInvalidating);
            return;
        }
        for (String key : List.copyOf(undeleted)) {
            if (isDeleted(key)) delete(key);
        }
        for (StoredSession session : List.copyOf(unsaved)) {
            unsaved.remove(session);
            save(session);
        }
    }

    private static void sleep(Duration period) {
        try {
            Thread.sleep(period);
        } catch (InterruptedException e) {
            // An application's own serialisation code may have set the flag.
        }
    }
}
