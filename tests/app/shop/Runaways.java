package shop;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.ReentrantLock;

/** The ways in which a request never ends. */
final class Runaways {
    private static volatile long sink;

    private Runaways() {}

    static void run(String kind, HttpServletRequest request, HttpServletResponse response) throws IOException {
        switch (kind) {
            case "loop" -> loop();
            case "sleep" -> sleep(Long.MAX_VALUE);
            case "deadlock" -> deadlock();
            case "socket" -> socket();
            case "async" -> request.startAsync().start(Runaways::loop);
            case "regex" -> regex();
            case "lock" -> heldLock(request.getParameter("holder"));
            case "counted" -> counted();
            case "writing" -> writing(response.getWriter());
            case "answer-then-loop" -> {
                response.getWriter().append("answered").close();
                loop();
            }
            default -> response.sendError(404);
        }
    }

    static void loop() {
        while (true) {}
    }

    static void sleep(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void deadlock() {
        Object a = new Object();
        Object b = new Object();
        Phaser bothHoldOne = new Phaser(2);
        new Thread(() -> lock(b, a, bothHoldOne)).start();
        lock(a, b, bothHoldOne);
    }

    private static void lock(Object first, Object second, Phaser bothHoldOne) {
        synchronized (first) {
            bothHoldOne.arriveAndAwaitAdvance();
            synchronized (second) {
                sink++;
            }
        }
    }

    private static void regex() {
        sink = ("a".repeat(60) + "!").matches("(.*a){30}") ? 1 : 0;
    }

    private static void heldLock(String holder) {
        ReentrantLock lock = new ReentrantLock();
        Thread.ofPlatform().name(holder).start(() -> {
            lock.lock();
            sleep(Long.MAX_VALUE);
        });
        while (!lock.isLocked()) Thread.onSpinWait();
        lock.lock();
    }

    private static void socket() throws IOException {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket silent = new ServerSocket(0, 1, loopback);
                Socket socket = new Socket(loopback, silent.getLocalPort())) {
            sink = socket.getInputStream().read();
        }
    }

    /** Short runs first, so that the long one is compiled code, which by default has no safepoint. */
    private static void counted() {
        for (int i = 0; i < 20_000; i++) sink = count(1000);
        while (true) sink = count(Integer.MAX_VALUE);
    }

    private static long count(int rounds) {
        long x = sink | 1;
        for (int i = 1; i < rounds; i++) x = x * 31 / i + 1_000_003;
        return x;
    }

    /** A writer swallows errors, so this goes on after the response has been taken away. */
    private static void writing(PrintWriter out) {
        while (true) {
            out.println("more");
            out.flush();
        }
    }
}
