package jettywatchdog.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;
import org.eclipse.jetty.util.ajax.JSON;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes the worker's status to whoever connects: a line of JSON at each change and at each
 * heartbeat. It reads nothing, and it uses no thread of Jetty's, which runaways may have taken.
 */
final class ProbeServer {
    private static final Logger LOG = LoggerFactory.getLogger(ProbeServer.class);
    private static final int PORT = 8008;
    private static final Duration HEARTBEAT = Duration.ofMillis(750);

    private final Semaphore places = new Semaphore(16);
    private final Status status;
    private final IntSupplier bystanders;

    ProbeServer(Status status, IntSupplier bystanders) {
        this.status = status;
        this.bystanders = bystanders;
    }

    void start() throws IOException {
        ServerSocket listener = new ServerSocket(PORT);
        Thread.ofPlatform().name("watchdog-probe").daemon().start(() -> accept(listener));
    }

    private void accept(ServerSocket listener) {
        while (true) {
            places.acquireUninterruptibly();
            try {
                Socket client = listener.accept();
                Thread.ofPlatform().name("watchdog-probe-client").daemon().start(() -> serve(client));
            } catch (IOException e) { // The application may have used up the file descriptors.
                LOG.warn("Cannot accept a probe: {}", e.toString());
                places.release();
                LockSupport.parkNanos(HEARTBEAT.toNanos());
            }
        }
    }

    private void serve(Socket client) {
        try (client) {
            client.setTcpNoDelay(true);
            for (long seen = -1; ; ) {
                seen = status.awaitChange(seen, HEARTBEAT);
                Map<String, Object> report = status.toJson();
                report.put("requests", bystanders.getAsInt());
                client.getOutputStream().write((new JSON().toJSON(report) + "\n").getBytes(UTF_8));
            }
        } catch (IOException | InterruptedException e) {
            LOG.debug("A probe left", e);
        } finally {
            places.release();
        }
    }
}
