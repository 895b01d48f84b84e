package jettywatchdog.worker;

import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.eclipse.jetty.server.Context;
import org.eclipse.jetty.server.Request;

/**
 * The evidence against a runaway. It is stored and logged, so it holds no query value or session id.
 *
 * @param trace null if the request was never sampled
 */
record Overrun(String request, String requestId, Duration limit, Sample last, Sampler.Trace trace, Context application, WarmUp.Standing standing) {
    private static final int MAX_REQUEST_LENGTH = 300;

    static Overrun capture(TimedRequest request, NativeThread thread, WarmUp.Standing standing) {
        return new Overrun(
                describe(request), ErrorPage.idOf(request), request.limit(), Sample.of(thread), request.trace, request.application(), standing);
    }

    Overrun afterItsChance() {
        return new Overrun(request, requestId, limit, last, trace, application, WarmUp.Standing.HAD_ITS_CHANCE);
    }

    static String describe(Request request) {
        return describe(request.getMethod(), request.getHttpURI().getPath(), request.getHttpURI().getQuery());
    }

    /** For example {@code GET /report?month=…}. */
    static String describe(String method, String path, String query) {
        String text = method + " " + path.replaceAll(";[^/]*", "");
        if (query != null) {
            text += Arrays.stream(query.split("&"))
                    .map(Overrun::withoutValue)
                    .collect(Collectors.joining("&", "?", ""));
        }
        text = text.replaceAll("[^ -~…]", "?");
        return text.length() > MAX_REQUEST_LENGTH ? text.substring(0, MAX_REQUEST_LENGTH) + "…" : text;
    }

    /** A bare token has no name to keep, and neither has one that ends in base64's padding. */
    private static String withoutValue(String parameter) {
        String[] parts = parameter.split("=", 2);
        boolean named = parts.length == 2 && !parts[1].replace("=", "").isEmpty();
        return named ? parts[0] + "=…" : "…";
    }

    Map<String, Object> toJson() {
        Map<String, Object> json = new HashMap<>(last.toJson(application));
        json.put("request", request);
        json.put("request_id", requestId);
        json.put("limit", limit.toMillis() / 1000.0);
        json.put("standing", standing.toString());
        json.put("packages", Release.CURRENT.packages());
        List<Sample> samples = trace == null ? List.of() : trace.samples;
        json.put("samples", samples.stream().map(sample -> sample.toJson(application)).toList());
        if (trace != null && trace.scene != null) json.put("scene", trace.scene);
        return json;
    }
}
