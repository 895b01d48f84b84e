package jettywatchdog.worker.evidence;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import jettywatchdog.worker.clock.TimedRequest;
import org.eclipse.jetty.util.ajax.JSON;

/** What the sampler has seen of one request. */
public final class Trace {
    final List<Sample> samples = new CopyOnWriteArrayList<>();
    volatile JSON.Literal threadDump;
    volatile long due;
    volatile long refunded;
    volatile Sample longest;

    // Only the sampler's thread uses these.
    final Map<List<StackTraceElement>, Long> timeByStack = new LinkedHashMap<>();
    long lastSampled;
    ThreadDump.Baseline baseline;

    /** The sample that stands for most of the request's time, or null. */
    public static Sample longestOf(TimedRequest request) {
        return request.attachment(Trace.class) instanceof Trace trace ? trace.longest : null;
    }
}
