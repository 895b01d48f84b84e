package jettywatchdog.worker;

import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import jettywatchdog.worker.clock.Limits;
import jettywatchdog.worker.clock.NativeThread;
import jettywatchdog.worker.clock.RequestClock;
import jettywatchdog.worker.clock.TimedRequest;
import jettywatchdog.worker.evidence.Overrun;
import jettywatchdog.worker.evidence.Sampler;
import jettywatchdog.worker.quarantine.Quarantine;
import jettywatchdog.worker.quarantine.QuarantineHandler;
import jettywatchdog.worker.report.BusyThreads;
import jettywatchdog.worker.report.DeadFlag;
import jettywatchdog.worker.report.Notices;
import jettywatchdog.worker.report.ProbeServer;
import jettywatchdog.worker.report.Status;
import jettywatchdog.worker.session.Sessions;
import jettywatchdog.worker.support.ErrorPage;
import jettywatchdog.worker.support.Json;
import jettywatchdog.worker.support.Release;
import jettywatchdog.worker.support.Secrets;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import sun.misc.Signal;

/** Makes a Jetty server a worker of the pool, and joins its parts. The watchdog module calls {@link #install}. */
public final class Worker implements RequestClock.Observer {
    /** Beside a runaway there may be one core left, and the news reaches the sidecar soonest by the probe. */
    private static final Duration PROBES_HEAD_START = Duration.ofMillis(40);

    private final Settings settings;
    private final Status status;
    private final Notices notices;
    private final Recycling recycling;
    private final RequestClock clock;
    private final Sampler sampler;
    private final WarmUp warmUp;
    private final Quarantine quarantine;
    private final QuarantineHandler quarantineHandler;
    private final Sessions sessions;
    private final DeadFlag flag;
    private final Drain drain;
    private final ProbeServer probe;

    private Worker(ServerConnector ajp, Settings settings) throws IOException {
        this.settings = settings;
        this.status = new Status(settings.container());
        this.notices = new Notices(settings.slowRequest());
        this.recycling = new Recycling(settings.recycling(), notices);
        this.clock = new RequestClock(settings.limits(), this);
        this.sampler = new Sampler(settings.slowRequest(), this::preloadOverrunCode);
        this.quarantine = new Quarantine(() -> System.nanoTime() / 1e9, settings.limits().usual().toSeconds(), status::changed);
        this.quarantineHandler = new QuarantineHandler(quarantine, Secrets.read("quarantine"));
        this.warmUp = new WarmUp(notices, this::die, quarantineHandler::succeeded);
        this.sessions = new Sessions(ajp.getScheduler(), notices::remark);
        this.flag = new DeadFlag(status);
        this.drain = new Drain(status, ajp, clock, settings.drainLimit(), this::beforeExit);
        this.probe = new ProbeServer(Secrets.read("probe"), status, this::heartbeat, notices, quarantine, warmUp::suspect);
    }

    public static void install(Server server, ServerConnector ajp) throws IOException {
        Settings settings;
        try {
            settings = Settings.from(System.getenv(), Release.CURRENT.isDemo());
        } catch (IllegalArgumentException e) {
            Startup.refuse(e.getMessage());
            return;
        }
        Worker worker = new Worker(ajp, settings);
        if (settings.storedSessions()) worker.sessions.install(server);
        if (settings.quarantine()) server.insertHandler(worker.quarantineHandler);
        server.insertHandler(worker.clock);
        new Startup(server, ajp, worker.clock, () -> worker.started(server)).watch(settings.startLimit());
        // A shutdown hook would be too late: the application's hooks would run beside it, at once.
        Signal.handle(new Signal("TERM"), signal -> worker.drain.start());
        worker.probe.start();
    }

    private void started(Server server) {
        status.advance(Status.Phase.READY);
        recycling.started();
        flag.start();
        if (settings.storedSessions()) sessions.connect();
        new BusyThreads(notices, ((QueuedThreadPool) server.getThreadPool()).getName()).start();
    }

    private void beforeExit() {
        sessions.flush();
        probe.stopListening();
    }

    private Map<String, Object> heartbeat() {
        Map<String, Object> heartbeat = status.toJson();
        heartbeat.putAll(recycling.toJson());
        heartbeat.put("requests", clock.bystanders().count());
        heartbeat.put("runaway_share", clock.runawayShare());
        heartbeat.put("limit", settings.limits().usual().toMillis() / 1000.0);
        heartbeat.put("rules", settings.limits().rules().stream().map(Limits.Rule::toString).toList());
        return heartbeat;
    }

    @Override
    public void running(TimedRequest request) {
        // Taking a stack is slow among spinning threads, and a dead worker has its evidence.
        if (status.overrun() == null) sampler.consider(request);
    }

    /** Code that runs for the first time is slow, and a worker has only one first overrun. */
    private void preloadOverrunCode(TimedRequest request, NativeThread thread) {
        Json.encode(Overrun.capture(request, thread, warmUp.standingOf(request)).toJson());
        ErrorPage.timeout(request).headers();
    }

    @Override
    public Runnable overran(TimedRequest request, NativeThread thread) {
        boolean wasDead = status.overrun() != null;
        Overrun fatal;
        try {
            Overrun first = wasDead ? null : Overrun.capture(request, thread, warmUp.standingOf(request));
            if (settings.quarantine()) quarantineHandler.overran(request);
            fatal = wasDead ? null : warmUp.judge(request, first);
        } catch (RuntimeException | Error e) {
            // A worker that cannot flag itself dead would keep its runaway for ever.
            return () -> {
                if (!wasDead || clock.runawayShare() >= 0.5) drain.startWithDeadline();
                throw e;
            };
        }
        return () -> {
            if (fatal != null) die(request, fatal);
            if (wasDead) status.countOverrun();
            // The last resort, for when no sidecar comes. The engine restarts a worker that exits.
            if (clock.runawayShare() >= 0.5) drain.startWithDeadline();
            if (wasDead) request.demote(thread);
        };
    }

    private void die(TimedRequest request, Overrun overrun) {
        status.flagDead(overrun);
        clock.getServer().getScheduler().schedule(() -> {
            flag.raise(overrun);
            if (request.workingThread() instanceof NativeThread thread) request.demote(thread);
        }, PROBES_HEAD_START);
    }

    @Override
    public void finished(TimedRequest request) {
        recycling.finished();
        warmUp.finished(request);
        notices.finished(request);
        if (!request.isRunaway()) quarantineHandler.succeeded(request);
    }
}
