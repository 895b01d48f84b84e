package jettywatchdog.worker;

import java.time.Duration;
import java.util.Map;

/**
 * What a worker takes from its environment.
 *
 * @param container the short id of its container, which Docker gives as the host name
 */
record Settings(String container, Duration limit) {
    private static final Duration SHORTEST_LIMIT = Duration.ofMillis(100);
    private static final Duration LONGEST_LIMIT = Duration.ofHours(24);

    /** @throws IllegalArgumentException with a message for the operator */
    static Settings from(Map<String, String> environment) {
        String container = environment.getOrDefault("HOSTNAME", "");
        if (!container.matches("[0-9a-f]{12}")) {
            throw new IllegalArgumentException("A worker's host name must be its container's id. "
                    + "Remove `hostname:` from the jetty service.");
        }
        String typed = unquoted(environment.getOrDefault("REQUEST_TIME_LIMIT", ""));
        if (typed.isEmpty()) {
            boolean demo = environment.getOrDefault("WEBAPPS", "").isBlank();
            return new Settings(container, Duration.ofSeconds(demo ? 3 : 30));
        }
        Duration limit = Durations.parse(typed)
                .filter(parsed -> parsed.compareTo(SHORTEST_LIMIT) >= 0 && parsed.compareTo(LONGEST_LIMIT) <= 0)
                .orElseThrow(() -> new IllegalArgumentException("REQUEST_TIME_LIMIT=" + typed
                        + " is not a duration from 100ms to 24h. Write it like 30s, 500ms or 1m30s."));
        return new Settings(container, limit);
    }

    /** Compose keeps the quotes of `- NAME="value"`, and cmd.exe those of `set NAME="value"`. */
    private static String unquoted(String value) {
        return value.strip().replaceFirst("^([\"'])(.*)\\1$", "$2").strip();
    }
}
