package jettywatchdog.worker;

import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** Applies the quarantine to requests. It sits inside the clock. An empty quarantine costs nothing. */
final class QuarantineHandler extends Handler.Wrapper {
    private final Quarantine quarantine;
    private final Fingerprints fingerprints;

    QuarantineHandler(Quarantine quarantine, Fingerprints fingerprints) {
        this.quarantine = quarantine;
        this.fingerprints = fingerprints;
    }

    @Override
    protected void doStart() throws Exception {
        // Loading the JDK's cryptography would otherwise hold up the first 504.
        Thread.ofPlatform().daemon().start(fingerprints::of);
        super.doStart();
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) throws Exception {
        if (quarantine.isEmpty()) return super.handle(request, response, callback);
        String key = fingerprints.of(request);
        if (!quarantine.watches(key)) return super.handle(request, response, callback);

        long seconds = quarantine.admit(key);
        if (seconds == 0) {
            Request.as(request, TimedRequest.class).quarantineKey = key;
            return super.handle(request, response, callback);
        }
        ErrorPage page = ErrorPage.quarantined(request, seconds);
        response.setStatus(HttpStatus.SERVICE_UNAVAILABLE_503);
        response.getHeaders().add(page.headers()).put(HttpHeader.RETRY_AFTER, seconds);
        response.write(true, page.body(), callback);
        return true;
    }

    void overran(TimedRequest request) {
        request.quarantineKey = fingerprints.of(request);
        boolean hasBody = request.getLength() > 0 || request.getHeaders().contains(HttpHeader.TRANSFER_ENCODING);
        quarantine.overran(request.quarantineKey, Overrun.describe(request), hasBody);
    }

    void succeeded(TimedRequest request) {
        if (request.quarantineKey != null) quarantine.succeeded(request.quarantineKey);
    }
}
