package jettywatchdog.worker;

import java.time.Duration;
import java.util.Locale;
import java.util.Map;

/**
 * What a worker takes from its environment.
 *
 * @param container the short id of its container, which Docker gives as the host name
 */
record Settings(String container, Duration limit, boolean quarantine) {
    private static final Duration SHORTEST_LIMIT = Duration.ofMillis(100);
    private static final Duration LONGEST_LIMIT = Duration.ofHours(24);

    /** @throws IllegalArgumentException with a message for the operator */
    static Settings from(Map<String, String> environment) {
        String container = environment.getOrDefault("HOSTNAME", "");
        if (!container.matches("[0-9a-f]{12}")) {
            throw new IllegalArgumentException("A worker's host name must be its container's id. "
                    + "Remove `hostname:` from the jetty service.");
        }
        return new Settings(
                container,
                limit(unquoted(environment.getOrDefault("REQUEST_TIME_LIMIT", "")), environment.getOrDefault("WEBAPPS", "").isBlank()),
                quarantine(unquoted(environment.getOrDefault("QUARANTINE", ""))));
    }

    private static Duration limit(String typed, boolean demo) {
        if (typed.isEmpty()) return Duration.ofSeconds(demo ? 3 : 30);
        return Durations.parse(typed)
                .filter(parsed -> parsed.compareTo(SHORTEST_LIMIT) >= 0 && parsed.compareTo(LONGEST_LIMIT) <= 0)
                .orElseThrow(() -> new IllegalArgumentException("REQUEST_TIME_LIMIT=" + typed
                        + " is not a duration from 100ms to 24h. Write it like 30s, 500ms or 1m30s."));
    }

    private static boolean quarantine(String typed) {
        return switch (typed.toLowerCase(Locale.ROOT)) {
            case "", "on", "true", "yes", "1" -> true;
            case "off", "false", "no", "0" -> false;
            default -> throw new IllegalArgumentException("QUARANTINE=" + typed + " is not understood. Write on or off.");
        };
    }

    /** Compose keeps the quotes of `- NAME="value"`, and cmd.exe those of `set NAME="value"`. */
    private static String unquoted(String value) {
        return value.strip().replaceFirst("^([\"'])(.*)\\1$", "$2").strip();
    }
}
