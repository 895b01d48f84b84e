package jettywatchdog.worker;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import jettywatchdog.worker.clock.RequestClock;
import jettywatchdog.worker.evidence.Frames;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.ContextHandler;
import org.eclipse.jetty.util.component.LifeCycle;

/** Sees to it that a worker either serves all of its applications, or ends and says why. */
final class Startup implements LifeCycle.Listener {
    /** EX_CONFIG. The sidecar knows it, and repeats the worker's last line in its own log. */
    private static final int CANNOT_START = 78;

    private final CountDownLatch started = new CountDownLatch(1);
    private final Server server;
    private final ServerConnector ajp;
    private final RequestClock clock;
    private final Runnable onReady;

    Startup(Server server, ServerConnector ajp, RequestClock clock, Runnable onReady) {
        this.server = server;
        this.ajp = ajp;
        this.clock = clock;
        this.onReady = onReady;
    }

    /** Must be called on the thread that starts the server. */
    void watch(Duration limit) {
        server.setOpenEarly(false);
        server.addEventListener(this);
        ajp.addEventListener(this);
        Thread starter = Thread.currentThread();
        Thread.ofPlatform().name("watchdog-start").daemon().start(() -> {
            try {
                if (!started.await(limit.toMillis(), TimeUnit.MILLISECONDS)) giveUp(starter, limit);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        });
    }

    private static void giveUp(Thread starter, Duration limit) {
        List<String> stack = Frames.of(List.of(starter.getStackTrace()), null);
        System.err.println("The start is at " + String.join("\n\tat ", stack));
        String place = stack.stream().filter(frame -> !frame.matches("(java|jdk|sun)\\..*")).findFirst().orElse("an unknown place");
        refuse("The application has not started within " + limit.toSeconds() + "s, and is at " + place
                + ". If it needs longer, raise START_LIMIT.");
    }

    /** Jetty starts its connectors last, so this comes after the applications and before any request. */
    @Override
    public void lifeCycleStarting(LifeCycle part) {
        if (part != ajp) return;
        if (server.getDescendants(ContextHandler.class).isEmpty()) {
            refuse("Jetty found no application. See the worker's log for the reason.");
        }
        for (ContextHandler context : server.getDescendants(ContextHandler.class)) {
            if (!context.isAvailable()) {
                refuse("The application at " + context.getContextPath() + " failed to start. See the worker's log.");
            }
            context.addEventListener(clock);
        }
    }

    @Override
    public void lifeCycleStarted(LifeCycle part) {
        if (part != ajp) return;
        started.countDown();
        onReady.run();
    }

    @Override
    public void lifeCycleFailure(LifeCycle part, Throwable failure) {
        Throwable root = failure;
        for (int depth = 0; root.getCause() != null && depth < 20; depth++) root = root.getCause();
        refuse("The application failed to start: " + root + ". Its stack trace is in the worker's log.");
    }

    static void refuse(String reason) {
        System.err.println("jetty-watchdog: " + reason.replaceAll("\\s+", " "));
        Runtime.getRuntime().halt(CANNOT_START);
    }
}
