package jettywatchdog.worker.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.eclipse.jetty.util.ajax.JSON;

/** JSON for the sidecar, which refuses longer texts and lists than these. */
public final class Json {
    private static final int LONGEST_TEXT = 1000;
    private static final int LONGEST_LIST = 256;

    /** A text that has a bound of its own. */
    public record Uncut(String text) {}

    private Json() {}

    public static String encode(Map<String, Object> message) {
        return new JSON().toJSON(bounded(message));
    }

    private static Object bounded(Object value) {
        return switch (value) {
            case String text -> storable(text.length() > LONGEST_TEXT ? text.substring(0, LONGEST_TEXT - 1) + "…" : text);
            case Uncut uncut -> storable(uncut.text);
            case List<?> list -> list.stream().limit(LONGEST_LIST).map(Json::bounded).toList();
            case Map<?, ?> map -> map.entrySet().stream().collect(Collectors.toMap(Map.Entry::getKey, each -> bounded(each.getValue())));
            default -> value;
        };
    }

    /** PostgreSQL takes no NUL, and no half of a surrogate pair. */
    private static String storable(String text) {
        return new String(text.getBytes(UTF_8), UTF_8).replace('\0', '?');
    }
}
