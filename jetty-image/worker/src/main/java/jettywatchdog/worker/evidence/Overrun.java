package jettywatchdog.worker.evidence;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import jettywatchdog.worker.clock.NativeThread;
import jettywatchdog.worker.clock.TimedRequest;
import jettywatchdog.worker.support.Release;
import jettywatchdog.worker.support.Requests;
import org.eclipse.jetty.server.Context;

/**
 * The evidence against a runaway. It is stored and logged, so it holds no query value or session id.
 *
 * @param trace null if the request was never sampled
 */
public record Overrun(String request, String requestId, Duration limit, Sample last, Trace trace, Context application, Standing standing) {
    public static Overrun capture(TimedRequest request, NativeThread thread, Standing standing) {
        return new Overrun(
                Requests.describe(request), Requests.idOf(request), request.limit(), Sample.of(thread),
                request.attachment(Trace.class), request.application(), standing);
    }

    public Overrun afterItsChance() {
        return new Overrun(request, requestId, limit, last, trace, application, Standing.HAD_ITS_CHANCE);
    }

    public Map<String, Object> toJson() {
        Map<String, Object> json = new HashMap<>(last.toJson(application));
        json.put("request", request);
        json.put("request_id", requestId);
        json.put("limit", limit.toMillis() / 1000.0);
        json.put("standing", standing.toString());
        json.put("packages", Release.CURRENT.packages());
        List<Sample> samples = trace == null ? List.of() : trace.samples;
        json.put("samples", samples.stream().map(sample -> sample.toJson(application)).toList());
        if (trace != null && trace.threadDump != null) json.put("scene", trace.threadDump);
        return json;
    }
}
