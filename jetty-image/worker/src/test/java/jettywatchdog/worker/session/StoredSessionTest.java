package jettywatchdog.worker.session;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.Serializable;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;
import jettywatchdog.worker.clock.NativeThread;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.ContextHandler;
import org.eclipse.jetty.session.SessionData;
import org.eclipse.jetty.session.SessionHandler;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Two copies of one session, as on two workers. */
@Timeout(20)
class StoredSessionTest {
    private static final ReentrantLock READING = new ReentrantLock();
    private static final ReentrantLock DATABASE = new ReentrantLock();

    private static void pass(ReentrantLock gate) {
        gate.lock();
        gate.unlock();
    }

    private static final class Item implements Serializable {
        private static final long serialVersionUID = 1;
        private final int number;
        private HashSet<Item> neighbours;

        Item(int number) {
            this.number = number;
        }

        private Object readResolve() {
            pass(READING);
            return this;
        }
    }

    private static final class OneRow extends SessionTable {
        private volatile Row row;

        OneRow() {
            super(null);
        }

        private boolean isKnown(long writer, Stamp base) {
            return row.stamp().writer() == writer || row.stamp().equals(base);
        }

        @Override
        Row read(String key, long writer, Stamp base) {
            pass(DATABASE);
            return isKnown(writer, base) ? new Row(row.stamp(), row.expires(), null) : row;
        }

        @Override
        boolean write(String key, Stamp stamp, Stamp base, long expires, byte[] data, boolean create) {
            if (row != null && !isKnown(stamp.writer(), base)) return false;
            row = new Row(stamp, expires, data);
            return true;
        }
    }

    private final List<String> remarks = new CopyOnWriteArrayList<>();
    private final Sessions sessions = new Sessions(new OneRow(), new SessionCodec("secret"), remarks::add);
    private final Server server = new Server();
    private final SessionHandler manager = new SessionHandler();
    private StoredSession first;
    private StoredSession second;

    @BeforeEach
    void start() throws Exception {
        server.setHandler(new ContextHandler(manager, "/"));
        server.start();
    }

    @AfterEach
    void stop() throws Exception {
        if (READING.isHeldByCurrentThread()) READING.unlock();
        if (DATABASE.isHeldByCurrentThread()) DATABASE.unlock();
        server.stop();
    }

    private void share(Object cart) throws Exception {
        first = new StoredSession(manager, new SessionData("id", "", "", 1, 1, 1, -1), sessions);
        first.setResident(true);
        save(first, Map.of("cart", cart));
        second = stored();
    }

    private StoredSession stored() throws Exception {
        return StoredSession.load(manager, "id", sessions);
    }

    private static void save(StoredSession copy, Map<String, Object> changes) throws Exception {
        changes.forEach(copy::setAttribute);
        copy.save(() -> true);
    }

    private static HashSet<Item> items(int count) {
        return new HashSet<>(IntStream.range(0, count).mapToObj(Item::new).toList());
    }

    private void loseARace() throws Exception {
        share(new Item(1));
        save(first, Map.of("size", 9));
        second.setAttribute("colour", "red");
    }

    private static <T> FutureTask<T> begin(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        Thread.ofPlatform().daemon().start(task);
        return task;
    }

    private static void awaitClock(NativeThread waiter, boolean isOff) throws Exception {
        Method isOffTheClock = NativeThread.class.getDeclaredMethod("isOffTheClock");
        isOffTheClock.setAccessible(true);
        for (int inARow = 0; inARow < 10; Thread.sleep(7)) inARow = isOffTheClock.invoke(waiter).equals(isOff) ? inARow + 1 : 0;
    }

    @Test
    void aMergeThatBlocksInTheApplicationDoesNotStallTheFlush() throws Exception {
        loseARace();
        READING.lock();
        sessions.saveLater(second);
        assertTimeoutPreemptively(Duration.ofSeconds(5), sessions::flush);
        while (!READING.hasQueuedThreads()) Thread.sleep(5);
        READING.unlock();
        assertTrue(second.refresh());
        assertEquals(Set.of("cart", "colour", "size"), stored().getAttributeNameSet());
    }

    @Test
    void waitingForAMergeCountsOnlyWhileThatRunsTheApplicationsCode() throws Exception {
        loseARace();
        READING.lock();
        DATABASE.lock();
        begin(() -> {
            second.save(() -> true);
            return null;
        });
        while (!DATABASE.hasQueuedThreads()) Thread.sleep(5);
        Method current = NativeThread.class.getDeclaredMethod("current");
        current.setAccessible(true);
        CompletableFuture<NativeThread> waiter = new CompletableFuture<>();
        FutureTask<Boolean> refreshing = begin(() -> waiter.complete((NativeThread) current.invoke(null)) && second.refresh());
        awaitClock(waiter.get(), true);
        DATABASE.unlock();
        assertTimeoutPreemptively(Duration.ofSeconds(5), () -> awaitClock(waiter.get(), false));
        READING.unlock();
        assertTrue(refreshing.get());
    }

    @Test
    void anUntouchedMapWithKeysThatLackHashCodeIsNoConflict() throws Exception {
        Map<Item, Integer> amounts = new HashMap<>();
        items(30).forEach(item -> amounts.put(item, 1));
        share(amounts);
        save(first, Map.of("size", 9));
        save(second, Map.of("colour", "red"));
        assertEquals(List.of(), remarks);
        assertEquals(Set.of("cart", "colour", "size"), stored().getAttributeNameSet());
    }

    @Test
    void oneSidesChangeToASetOfSuchObjectsIsKeptThoughTheyReferBackToIt() throws Exception {
        HashSet<Item> cart = items(30);
        cart.forEach(item -> item.neighbours = cart);
        share(cart);
        save(second, Map.of("colour", "red"));
        cart.add(new Item(30));
        save(first, Map.of());
        assertEquals(31, ((Set<?>) stored().getAttribute("cart")).size());
        assertEquals("red", stored().getAttribute("colour"));
        assertEquals(List.of(), remarks);
    }

    @Test
    void afterAConflictNoPartOfTheLaterCopyIsStored() throws Exception {
        share(items(30));
        save(first, Map.of("cart", items(31)));
        save(second, Map.of("cart", items(32), "total", 32));
        save(second, Map.of("paid", 32));
        assertEquals(Set.of("cart"), stored().getAttributeNameSet());
        assertEquals(31, ((Set<?>) stored().getAttribute("cart")).size());
        assertEquals(
                Set.of("lost its changes to a session that another worker had changed first: its attribute \"cart\" cannot be merged"),
                Set.copyOf(remarks));
    }
}
