package jettywatchdog.worker.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.StringUtil;

/** The answers that a worker gives in the application's place. */
public record ErrorPage(ByteBuffer body) {
    private static final String TEMPLATE = template();

    public static ErrorPage timeout(Request request) {
        return of(request, "This took too long",
                "The server gave up on your request. The action may still have taken effect, so check before you repeat it.");
    }

    public static ErrorPage quarantined(Request request, long seconds) {
        return of(request, "Not available right now",
                "The same request took too long a moment ago, so this time nothing was done. Please try again in "
                        + seconds + " seconds.");
    }

    public HttpFields headers() {
        return HttpFields.build()
                .put(HttpHeader.CONTENT_TYPE, "text/html;charset=utf-8")
                .put(HttpHeader.CONTENT_LENGTH, body.remaining())
                .put(HttpHeader.CACHE_CONTROL, "no-store");
    }

    private static ErrorPage of(Request request, String title, String text) {
        return new ErrorPage(UTF_8.encode(TEMPLATE.formatted(title, text, StringUtil.sanitizeXmlString(Requests.idOf(request)))));
    }

    private static String template() {
        try (InputStream page = ErrorPage.class.getResourceAsStream("page.html")) {
            return new String(page.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
