package jettywatchdog.worker.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import jettywatchdog.worker.evidence.Overrun;
import jettywatchdog.worker.quarantine.Quarantine;
import jettywatchdog.worker.support.Json;
import jettywatchdog.worker.support.Threads;
import org.eclipse.jetty.util.IO;
import org.eclipse.jetty.util.ajax.JSON;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The sidecar's own connection to this worker, on none of Jetty's threads. The sidecar sends the
 * secret, and then a line of JSON whenever what the pool knows changes. The worker sends a line of
 * JSON at each change of its own and at each heartbeat, and one for each notice.
 */
public final class ProbeServer {
    private static final Logger LOG = LoggerFactory.getLogger(ProbeServer.class);
    private static final int PORT = 8008;
    private static final Duration HEARTBEAT = Duration.ofMillis(750);
    private static final int SECRET_TIMEOUT_MILLIS = 3000;

    private final Semaphore permits = new Semaphore(16);
    private final Set<Socket> clients = ConcurrentHashMap.newKeySet();
    private final ServerSocket listener = new ServerSocket();
    private final byte[] secret;
    private final Status status;
    private final Supplier<Map<String, Object>> heartbeat;
    private final Notices notices;
    private final Quarantine quarantine;
    private final Consumer<Set<String>> onSuspects;

    /** @param onSuspects is given the methods in which the sidecar suspects a lazy start-up */
    public ProbeServer(String secret, Status status, Supplier<Map<String, Object>> heartbeat, Notices notices, Quarantine quarantine,
            Consumer<Set<String>> onSuspects) throws IOException {
        this.secret = secret.getBytes(UTF_8);
        this.status = status;
        this.heartbeat = heartbeat;
        this.notices = notices;
        this.quarantine = quarantine;
        this.onSuspects = onSuspects;
    }

    public void start() throws IOException {
        listener.bind(new InetSocketAddress(PORT));
        Threads.repeat("watchdog-probe", this::accept);
    }

    /** Ends the threads that wait on a socket, which would hold up the JVM's exit. Reports go on. */
    public void stopListening() {
        IO.close(listener);
        for (Socket client : clients) IO.close((Closeable) client::shutdownInput);
    }

    private boolean accept() {
        permits.acquireUninterruptibly();
        Socket client = null;
        try {
            Socket accepted = client = listener.accept();
            spawn(() -> receive(accepted));
        } catch (IOException | OutOfMemoryError e) { // The application may have used up the file descriptors or the threads.
            IO.close(client);
            permits.release();
            if (!listener.isClosed()) LOG.warn("Cannot accept a probe: {}", e.toString());
            LockSupport.parkNanos(HEARTBEAT.toNanos());
        }
        return !listener.isClosed();
    }

    private void receive(Socket client) {
        clients.add(client);
        try {
            client.setSoTimeout(SECRET_TIMEOUT_MILLIS);
            if (!MessageDigest.isEqual(client.getInputStream().readNBytes(secret.length), secret)) return;
            client.setSoTimeout(0);
            client.setTcpNoDelay(true);
            spawn(() -> send(client));
            BufferedReader lines = new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
            for (String line; (line = lines.readLine()) != null; ) {
                Map<?, ?> shared = (Map<?, ?>) new JSON().fromJSON(line);
                quarantine.merge(Arrays.stream((Object[]) shared.get("quarantine")).<Map<?, ?>>map(Map.class::cast).toList());
                onSuspects.accept(Arrays.stream((Object[]) shared.get("warm_up")).map(String.class::cast).collect(Collectors.toSet()));
            }
        } catch (IOException e) {
            LOG.debug("A probe left", e);
        } finally {
            if (!listener.isClosed()) IO.close(client);
            clients.remove(client);
            permits.release();
        }
    }

    private void send(Socket client) {
        try {
            Overrun sentOverrun = null;
            for (long seen = -1, sent = -1; ; ) {
                seen = status.awaitChange(seen, HEARTBEAT);
                Map<String, Object> report = heartbeat.get();
                if (sentOverrun != status.overrun()) {
                    sentOverrun = status.overrun();
                    report.put("overrun", sentOverrun.toJson());
                }
                quarantine.forget();
                if (sent != quarantine.changes()) {
                    sent = quarantine.changes();
                    report.put("quarantine", quarantine.toJson());
                }
                write(client, report);
                for (Map<String, Object> notice : notices.take()) write(client, notice);
            }
        } catch (IOException | InterruptedException e) {
            LOG.debug("A probe left", e);
        } finally {
            IO.close(client);
        }
    }

    private static void write(Socket client, Map<String, Object> json) throws IOException {
        client.getOutputStream().write((Json.encode(json) + "\n").getBytes(UTF_8));
    }

    private static void spawn(Runnable task) {
        Thread.ofPlatform().name("watchdog-probe").daemon().start(task);
    }
}
