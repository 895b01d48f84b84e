package jettywatchdog.worker.clock;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.LocalConnector;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.util.Callback;
import org.junit.jupiter.api.Test;

class RequestClockTest {
    /** Fails once, as when the JVM can start no further thread. */
    private static final class FailingObserver implements RequestClock.Observer {
        final AtomicBoolean failed = new AtomicBoolean();

        @Override
        public void running(TimedRequest request) {
            if (!failed.getAndSet(true)) throw new OutOfMemoryError("unable to create native thread");
        }

        @Override
        public Runnable overran(TimedRequest request, NativeThread thread) {
            return () -> {};
        }

        @Override
        public void finished(TimedRequest request) {}
    }

    @Test
    void theClockOutlivesAnError() throws Exception {
        CountDownLatch end = new CountDownLatch(1);
        FailingObserver observer = new FailingObserver();
        RequestClock clock = new RequestClock(Limits.parse("", Duration.ofMillis(300)), observer);
        clock.setHandler(new Handler.Abstract() {
            @Override
            public boolean handle(Request request, Response response, Callback callback) throws InterruptedException {
                end.await();
                return false;
            }
        });
        Server server = new Server();
        LocalConnector connector = new LocalConnector(server);
        server.addConnector(connector);
        server.setHandler(clock);
        server.start();
        try {
            String answer = String.valueOf(connector.getResponse("GET / HTTP/1.1\r\nHost: h\r\n\r\n", 10, TimeUnit.SECONDS));
            assertTrue(answer.startsWith("HTTP/1.1 504") && answer.contains("This took too long"), answer);
            assertTrue(observer.failed.get());
        } finally {
            end.countDown();
            server.stop();
        }
    }
}
