package jettywatchdog.worker.quarantine;

import jettywatchdog.worker.clock.TimedRequest;
import jettywatchdog.worker.support.ErrorPage;
import jettywatchdog.worker.support.Requests;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** Applies the quarantine to requests. It sits inside the clock. An empty quarantine costs nothing. */
public final class QuarantineHandler extends Handler.Wrapper {
    /** Attached to a request whose outcome matters. */
    private record Watched(String key) {}

    private final Quarantine quarantine;
    private final Fingerprints fingerprints;

    public QuarantineHandler(Quarantine quarantine, String secret) {
        this.quarantine = quarantine;
        this.fingerprints = new Fingerprints(secret);
    }

    @Override
    protected void doStart() throws Exception {
        Thread.ofPlatform().daemon().start(fingerprints::preload);
        super.doStart();
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) throws Exception {
        if (quarantine.isEmpty()) return super.handle(request, response, callback);
        String key = fingerprints.of(request);
        if (!quarantine.watches(key)) return super.handle(request, response, callback);

        long seconds = quarantine.admit(key);
        if (seconds == 0) {
            Request.as(request, TimedRequest.class).attach(new Watched(key));
            return super.handle(request, response, callback);
        }
        ErrorPage page = ErrorPage.quarantined(request, seconds);
        response.setStatus(HttpStatus.SERVICE_UNAVAILABLE_503);
        response.getHeaders().add(page.headers()).put(HttpHeader.RETRY_AFTER, seconds);
        response.write(true, page.body(), callback);
        return true;
    }

    public void overran(TimedRequest request) {
        String key = fingerprints.of(request);
        request.attach(new Watched(key));
        boolean hasBody = request.getLength() > 0 || request.getHeaders().contains(HttpHeader.TRANSFER_ENCODING);
        quarantine.overran(key, Requests.describe(request), hasBody);
    }

    public void succeeded(TimedRequest request) {
        if (request.attachment(Watched.class) instanceof Watched watched) quarantine.succeeded(watched.key);
    }
}
