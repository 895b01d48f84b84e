package jettywatchdog.worker;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A thread with the id that Linux gave it, which only the thread itself can find out. */
record NativeThread(Thread thread, String id) {
    private static final Logger LOG = LoggerFactory.getLogger(NativeThread.class);
    private static final ThreadLocal<NativeThread> CURRENT = ThreadLocal.withInitial(NativeThread::identify);
    private static final Executor DEMOTIONS =
            Executors.newSingleThreadExecutor(Thread.ofPlatform().name("watchdog-demote").daemon().factory());

    static NativeThread current() {
        return CURRENT.get();
    }

    private static NativeThread identify() {
        try {
            Path task = Files.readSymbolicLink(Path.of("/proc/thread-self"));
            return new NativeThread(Thread.currentThread(), task.getFileName().toString());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    boolean isParked() {
        Thread.State state = thread.getState();
        return state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING;
    }

    /** Leaves it only the CPU time that no bystander wants. Java's own priorities do nothing on Linux. */
    void demote() {
        DEMOTIONS.execute(() -> {
            try {
                if (usesCpu()) new ProcessBuilder("chrt", "--idle", "--pid", "0", id).inheritIO().start().waitFor();
            } catch (IOException | InterruptedException e) {
                LOG.warn("Cannot lower the priority of a runaway: {}", e.toString());
            }
        });
    }

    /** A demotion cannot be undone, and a thread that only waits may well come back to serve others. */
    private boolean usesCpu() throws IOException, InterruptedException {
        for (int look = 0; look < 10; look++) {
            Thread.sleep(2);
            if (Files.readString(Path.of("/proc/self/task", id, "status"), ISO_8859_1).contains("State:\tR")) return true;
        }
        return false;
    }
}
