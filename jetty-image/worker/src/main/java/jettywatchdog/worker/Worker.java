package jettywatchdog.worker;

import java.io.IOException;
import java.time.Duration;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.ContextHandler;
import org.eclipse.jetty.util.component.LifeCycle;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import sun.misc.Signal;

/** Makes a Jetty server a worker of the pool. The watchdog module calls {@link #install}. */
public final class Worker implements LifeCycle.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(Worker.class);

    /** EX_CONFIG. The sidecar knows it, and repeats the worker's last words in its own log. */
    private static final int CANNOT_START = 78;

    private final Server server;
    private final ServerConnector ajp;
    private final Duration limit;
    private final Status status;
    private final RequestClock clock;
    private final Quarantine quarantine;
    private final QuarantineHandler gate;
    private final DeadFlag flag;
    private final Drain drain;

    private Worker(Server server, ServerConnector ajp, Settings settings) throws IOException {
        this.server = server;
        this.ajp = ajp;
        this.limit = settings.limit();
        this.status = new Status(settings.container());
        this.clock = new RequestClock(limit, this::onOverrun);
        this.quarantine = new Quarantine(() -> System.nanoTime() / 1e9, limit.toSeconds(), status::changed);
        this.gate = new QuarantineHandler(quarantine, new Fingerprints(Secrets.read("quarantine")));
        this.flag = new DeadFlag(status);
        this.drain = new Drain(status, ajp, clock);
    }

    public static void install(Server server, ServerConnector ajp) throws IOException {
        Settings settings;
        try {
            settings = Settings.from(System.getenv());
        } catch (IllegalArgumentException e) {
            refuseToStart(e.getMessage());
            return;
        }
        Worker worker = new Worker(server, ajp, settings);
        if (settings.quarantine()) server.insertHandler(worker.gate);
        server.insertHandler(worker.clock);
        server.setOpenEarly(false);
        server.addEventListener(worker);
        ajp.addEventListener(worker);
        // A shutdown hook would be too late: the application's hooks would run beside it, at once.
        Signal.handle(new Signal("TERM"), signal -> worker.drain.start());
        new ProbeServer(Secrets.read("probe"), worker.status, worker.clock, worker.quarantine).start();
    }

    /** Jetty starts its connectors last, so this comes after the applications and before any request. */
    @Override
    public void lifeCycleStarting(LifeCycle part) {
        if (part != ajp) return;
        if (server.getDescendants(ContextHandler.class).isEmpty()) {
            refuseToStart("Jetty found no application. See the worker's log for the reason.");
        }
        for (ContextHandler context : server.getDescendants(ContextHandler.class)) {
            if (!context.isAvailable()) {
                refuseToStart("The application at " + context.getContextPath() + " failed to start. See the worker's log.");
            }
            context.addEventListener(clock);
        }
    }

    @Override
    public void lifeCycleStarted(LifeCycle part) {
        if (part != ajp) return;
        status.advance(Status.Phase.READY);
        flag.start();
    }

    @Override
    public void lifeCycleFailure(LifeCycle part, Throwable failure) {
        Throwable root = failure;
        for (int depth = 0; root.getCause() != null && depth < 20; depth++) root = root.getCause();
        refuseToStart("The application failed to start: " + root + ". Its stack trace is in the worker's log.");
    }

    private void onOverrun(Request request, Thread thread) {
        if (gate.isStarted()) gate.overran(request);
        // Taking a stack stops every thread, slowly among spinning ones, so only the first is taken.
        if (status.isDead()) {
            status.countOverrun();
        } else {
            Overrun overrun = Overrun.capture(request, thread, limit);
            status.flagDead(overrun);
            flag.raise(overrun);
        }
        // The last resort, for when no sidecar comes. The engine restarts a worker that exits.
        if (clock.runawayShare() >= 0.5) drain.startWithDeadline();
    }

    private static void refuseToStart(String reason) {
        System.err.println("jetty-watchdog: " + reason.replaceAll("\\s+", " "));
        Runtime.getRuntime().halt(CANNOT_START);
    }
}
