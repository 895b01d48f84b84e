package jettywatchdog.worker.support;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ThreadsTest {
    @Test
    void aStepIsRepeatedAfterAnErrorAndAnInterruptUntilItIsDone() throws InterruptedException {
        List<Boolean> interrupted = new ArrayList<>();
        Thread thread = Threads.repeat("test", () -> {
            interrupted.add(Thread.currentThread().isInterrupted());
            if (interrupted.size() == 1) throw new StackOverflowError();
            Thread.currentThread().interrupt();
            return interrupted.size() < 3;
        });
        assertTrue(thread.join(Duration.ofSeconds(10)));
        assertEquals(List.of(false, false, false), interrupted);
    }
}
