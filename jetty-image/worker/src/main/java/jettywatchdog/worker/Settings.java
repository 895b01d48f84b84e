package jettywatchdog.worker;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import jettywatchdog.worker.clock.Limits;
import jettywatchdog.worker.support.Durations;

/**
 * What a worker takes from its environment. A duration that is off is {@link Durations#OFF}.
 *
 * @param container the short id of its container, which Docker gives as the host name
 */
record Settings(
        String container,
        Limits limits,
        Duration slowRequest,
        Duration startLimit,
        Duration drainLimit,
        boolean quarantine,
        boolean storedSessions,
        Recycling.Bounds recycling) {

    private static final String DURATION = "a duration from 100ms to 24h. Write it like 30s, 500ms or 1m30s";
    private static final Pattern SIZE = Pattern.compile("(\\d{1,12}(?:\\.\\d{1,3})?)\\s*([kmg])(?:i?b)?");

    /** @throws IllegalArgumentException with a message for the operator */
    static Settings from(Map<String, String> environment, boolean demo) {
        String container = environment.getOrDefault("HOSTNAME", "");
        if (!container.matches("[0-9a-f]{12}")) {
            throw new IllegalArgumentException("A worker's host name must be its container's id. "
                    + "Remove `hostname:` from the jetty service.");
        }
        Typed typed = new Typed(environment);
        return new Settings(
                container,
                Limits.parse(
                        typed.text("TIME_LIMITS"),
                        typed.read("REQUEST_TIME_LIMIT", demo ? "3s" : "30s", Durations::limit, DURATION)),
                typed.read("SLOW_REQUEST", "off", Durations::limitOrOff, DURATION + ", or off"),
                typed.read("START_LIMIT", "15m", Durations::limitOrOff, DURATION + ", or off"),
                // Compose has checked this one, and refuses whatever is no duration.
                Durations.parse(typed.text("DRAIN_LIMIT")).orElse(Duration.ofMinutes(2)),
                typed.read("QUARANTINE", "on", Settings::onOrOff, "understood. Write on or off"),
                typed.read("SESSIONS", "database", Settings::isDatabase, "understood. Write database or memory"),
                new Recycling.Bounds(
                        typed.read("RECYCLE_AGE", "off", Settings::age, "a duration of 10s or more. Write it like 12h or 7d, or off"),
                        typed.read("RECYCLE_REQUESTS", "off", Settings::count, "a number above zero. Write it like 100000, or off"),
                        typed.read("RECYCLE_MEMORY", "off", Settings::bytes, "a size with a unit. Write it like 800m or 1.5g, or off")));
    }

    private record Typed(Map<String, String> environment) {
        /** Compose keeps the quotes of `- NAME="value"`, and cmd.exe those of `set NAME="value"`. */
        String text(String name) {
            return environment.getOrDefault(name, "").strip().replaceFirst("(?s)^([\"'])(.*)\\1$", "$2").strip();
        }

        <T> T read(String name, String preset, Function<String, Optional<T>> parser, String expected) {
            String text = text(name).isEmpty() ? preset : text(name);
            return parser.apply(text.toLowerCase(Locale.ROOT))
                    .orElseThrow(() -> new IllegalArgumentException(name + "=" + text + " is not " + expected + "."));
        }
    }

    private static Optional<Boolean> onOrOff(String text) {
        return switch (text) {
            case "on", "true", "yes", "1" -> Optional.of(true);
            case "off", "false", "no", "0" -> Optional.of(false);
            default -> Optional.empty();
        };
    }

    private static Optional<Boolean> isDatabase(String text) {
        return Optional.ofNullable(Map.of("database", true, "memory", false).get(text));
    }

    private static boolean isOff(String text) {
        return onOrOff(text).equals(Optional.of(false));
    }

    private static Optional<Duration> age(String text) {
        if (isOff(text)) return Optional.of(Durations.OFF);
        return Durations.parse(text).filter(age -> age.toSeconds() >= 10 && age.compareTo(Durations.OFF) < 0);
    }

    private static Optional<Long> count(String text) {
        if (isOff(text)) return Optional.of(Long.MAX_VALUE);
        if (!text.matches("[1-9]\\d{0,14}|[1-9]\\d{0,2}([,_ ]\\d{3}){1,4}")) return Optional.empty();
        return Optional.of(Long.valueOf(text.replaceAll("\\D", "")));
    }

    private static Optional<Long> bytes(String text) {
        if (isOff(text)) return Optional.of(Long.MAX_VALUE);
        Matcher size = SIZE.matcher(text);
        if (!size.matches()) return Optional.empty();
        BigDecimal unit = BigDecimal.valueOf(1024).pow("kmg".indexOf(size.group(2)) + 1);
        return Optional.of((long) new BigDecimal(size.group(1)).multiply(unit).doubleValue());
    }
}
