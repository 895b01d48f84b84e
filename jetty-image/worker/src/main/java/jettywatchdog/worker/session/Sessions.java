package jettywatchdog.worker.session;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import jettywatchdog.worker.clock.NativeThread;
import jettywatchdog.worker.clock.TimedRequest;
import jettywatchdog.worker.session.SessionTable.UnavailableException;
import jettywatchdog.worker.support.Secrets;
import jettywatchdog.worker.support.Threads;
import org.eclipse.jetty.http.MetaData;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpStream;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.session.SessionCacheFactory;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.Scheduler;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps sessions in PostgreSQL, and decides when they are saved: before a response begins, before it
 * ends, and in the background after the request. What an outage holds up is caught up with afterwards.
 */
public final class Sessions extends Handler.Wrapper {
    private static final Logger LOG = LoggerFactory.getLogger(Sessions.class);
    private static final Duration BETWEEN_FLUSHES = Duration.ofMillis(20);
    private static final Duration RETRY = Duration.ofSeconds(1);
    private static final Duration LONGEST_SERIALIZING = Duration.ofMillis(250);

    /** Jetty names a request's sessions just before its headers are sent and before it completes, on the same thread. */
    static final Handover COMMITTED = new Handover();
    static final Handover RELEASED = new Handover();

    static final class Handover {
        private final ThreadLocal<List<StoredSession>> sessions = ThreadLocal.withInitial(ArrayList::new);

        void add(StoredSession session) {
            sessions.get().add(session);
        }

        private List<StoredSession> take() {
            List<StoredSession> taken = List.copyOf(sessions.get());
            sessions.get().clear();
            return taken;
        }
    }

    final SessionTable table;
    final SessionCodec codec;
    final Consumer<String> remarks;

    private final Set<StoredSession> unsaved = ConcurrentHashMap.newKeySet();
    private final Set<String> undeleted = ConcurrentHashMap.newKeySet();
    private final Map<StoredSession, Future<?>> stuck = new ConcurrentHashMap<>();
    private final ExecutorService helpers = Executors.newCachedThreadPool(Thread.ofPlatform().name("watchdog-save").daemon().factory());
    private volatile Thread background;
    private boolean hasConnected; // Only the background thread uses it.

    /** @param remarks takes the rest of a sentence for the operator, which begins with the worker's name */
    public Sessions(Scheduler scheduler, Consumer<String> remarks) throws IOException {
        this(new SessionTable(scheduler), new SessionCodec(Secrets.read("sessions")), remarks);
    }

    Sessions(SessionTable table, SessionCodec codec, Consumer<String> remarks) {
        this.table = table;
        this.codec = codec;
        this.remarks = remarks;
    }

    public void install(Server server) {
        server.addBean((SessionCacheFactory) manager -> new StoredSessionCache(manager, this));
        server.insertHandler(this);
    }

    public void connect() {
        background = Threads.repeat("watchdog-sessions", this::catchUp);
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) throws Exception {
        request.addHttpStreamWrapper(stream -> new SavingStream(stream, Request.as(request, TimedRequest.class)));
        return super.handle(request, response, callback);
    }

    private final class SavingStream extends HttpStream.Wrapper {
        private final TimedRequest request;
        private List<StoredSession> sessions = List.of();

        SavingStream(HttpStream wrapped, TimedRequest request) {
            super(wrapped);
            this.request = request;
        }

        @Override
        public void send(MetaData.Request head, MetaData.Response response, boolean last, ByteBuffer content, Callback callback) {
            if (response != null) sessions = COMMITTED.take();
            if (sessions.isEmpty() || (response == null && !last) || request.isRunaway()) {
                super.send(head, response, last, content, callback);
                return;
            }
            Runnable saveAndSend = () -> {
                try {
                    for (StoredSession session : sessions) {
                        if (session.getRequests() > 1) saveAside(session, () -> true);
                        else save(session, () -> true);
                    }
                } finally {
                    super.send(head, response, last, content, callback);
                }
            };
            // Another thread may be the selector, which must not wait.
            if (request.hasCurrentThread()) saveAndSend.run();
            else getServer().getThreadPool().execute(saveAndSend);
        }

        @Override
        public void succeeded() {
            saveAfterwards();
            super.succeeded();
        }

        @Override
        public void failed(Throwable cause) {
            saveAfterwards();
            super.failed(cause);
        }

        /** A filter may have changed a session after the last write. */
        private void saveAfterwards() {
            List<StoredSession> released = RELEASED.take();
            if (request.isRunaway()) released.forEach(unsaved::remove);
            else released.forEach(Sessions.this::saveLater);
        }
    }

    /** Serialising a Vector, for one, needs its monitor, which another request may hold for ever. */
    void saveAside(StoredSession session, BooleanSupplier isWanted) {
        stuck.values().removeIf(Future::isDone);
        if (stuck.containsKey(session) && session.isBeingSerialized()) {
            saveLater(session);
            return;
        }
        Future<?> saving;
        try {
            saving = helpers.submit(() -> save(session, isWanted));
        } catch (OutOfMemoryError noThreadLeft) {
            saveLater(session);
            return;
        }
        if (!NativeThread.offTheClock(() -> hasEnded(saving, session))) stuck.put(session, saving);
    }

    private static boolean hasEnded(Future<?> saving, StoredSession session) {
        while (true) {
            try {
                saving.get(LONGEST_SERIALIZING.toMillis(), TimeUnit.MILLISECONDS);
                return true;
            } catch (TimeoutException e) {
                if (session.isBeingSerialized()) return false;
            } catch (ExecutionException e) {
                LOG.warn("Cannot save a session", e.getCause());
                return true;
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                return false;
            }
        }
    }

    private void save(StoredSession session, BooleanSupplier isWanted) {
        session.getSessionManager().getContext().run(() -> {
            try {
                session.save(isWanted);
            } catch (UnavailableException e) {
                saveLater(session);
            }
        });
    }

    boolean isUnsaved(StoredSession session) {
        return unsaved.contains(session);
    }

    void saveLater(StoredSession session) {
        unsaved.add(session);
        LockSupport.unpark(background);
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

    private boolean catchUp() {
        // Connecting at once would take CPU time from the first requests.
        LockSupport.parkNanos(hasConnected ? RETRY.toNanos() : RETRY.toNanos() / 2);
        if (!hasConnected || table.isDown()) table.recover();
        hasConnected = true;
        flush();
        sleep(table.isDown() ? RETRY : BETWEEN_FLUSHES);
        return true;
    }

    public synchronized void flush() {
        if (table.isDown()) {
            unsaved.removeIf(StoredSession::isInvalidOrInvalidating);
            return;
        }
        for (String key : List.copyOf(undeleted)) {
            if (isDeleted(key)) delete(key);
        }
        for (StoredSession session : List.copyOf(unsaved)) {
            // A request that is under way may have made half a change. It saves the rest with its own.
            long uses = session.uses();
            if (session.getRequests() == 0 && unsaved.remove(session)) saveAside(session, () -> session.uses() == uses);
        }
    }

    private static void sleep(Duration period) {
        try {
            Thread.sleep(period);
        } catch (InterruptedException e) {
            LOG.debug("Interrupted", e); // Some applications interrupt every thread as they stop.
        }
    }
}
