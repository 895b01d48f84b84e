package jettywatchdog.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.ServerSocket;
import java.net.Socket;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.eclipse.jetty.util.IO;
import org.eclipse.jetty.util.ajax.JSON;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The sidecar's direct line to this worker, on none of Jetty's threads. The sidecar sends the
 * secret, and then a line of JSON whenever the pool's quarantine changes. The worker sends a line
 * of JSON at each change of its own and at each heartbeat.
 */
final class ProbeServer {
    private static final Logger LOG = LoggerFactory.getLogger(ProbeServer.class);
    private static final int PORT = 8008;
    private static final Duration HEARTBEAT = Duration.ofMillis(750);
    private static final int SECRET_TIMEOUT_MILLIS = 3000;

    private final Semaphore places = new Semaphore(16);
    private final byte[] secret;
    private final Status status;
    private final RequestClock clock;
    private final Quarantine quarantine;

    ProbeServer(String secret, Status status, RequestClock clock, Quarantine quarantine) {
        this.secret = secret.getBytes(UTF_8);
        this.status = status;
        this.clock = clock;
        this.quarantine = quarantine;
    }

    void start() throws IOException {
        ServerSocket listener = new ServerSocket(PORT);
        spawn(() -> accept(listener));
    }

    private void accept(ServerSocket listener) {
        while (true) {
            places.acquireUninterruptibly();
            try {
                Socket client = listener.accept();
                spawn(() -> listen(client));
            } catch (IOException e) { // The application may have used up the file descriptors.
                LOG.warn("Cannot accept a probe: {}", e.toString());
                places.release();
                LockSupport.parkNanos(HEARTBEAT.toNanos());
            }
        }
    }

    private void listen(Socket client) {
        try (client) {
            client.setSoTimeout(SECRET_TIMEOUT_MILLIS);
            if (!MessageDigest.isEqual(client.getInputStream().readNBytes(secret.length), secret)) return;
            client.setSoTimeout(0);
            client.setTcpNoDelay(true);
            spawn(() -> speak(client));
            BufferedReader lines = new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
            for (String line; (line = lines.readLine()) != null; ) {
                Object[] entries = (Object[]) new JSON().fromJSON(line);
                quarantine.merge(Arrays.stream(entries).<Map<?, ?>>map(Map.class::cast).toList());
            }
        } catch (IOException e) {
            LOG.debug("A probe left", e);
        } finally {
            places.release();
        }
    }

    private void speak(Socket client) {
        try {
            for (long seen = -1, sent = -1; ; ) {
                seen = status.awaitChange(seen, HEARTBEAT);
                Map<String, Object> report = status.toJson();
                report.put("requests", clock.bystanders());
                report.put("runaway_share", clock.runawayShare());
                quarantine.forget();
                if (sent != quarantine.changes()) {
                    sent = quarantine.changes();
                    report.put("quarantine", quarantine.toJson());
                }
                client.getOutputStream().write((new JSON().toJSON(report) + "\n").getBytes(UTF_8));
            }
        } catch (IOException | InterruptedException e) {
            LOG.debug("A probe left", e);
        } finally {
            IO.close(client);
        }
    }

    private static void spawn(Runnable task) {
        Thread.ofPlatform().name("watchdog-probe").daemon().start(task);
    }
}
