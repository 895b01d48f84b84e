package jettywatchdog.worker.clock;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import jettywatchdog.worker.support.Durations;
import org.eclipse.jetty.util.URIUtil;

/** Which limit a request has: the rules of TIME_LIMITS, the most specific first, and the usual limit. */
public record Limits(List<Rule> rules, Duration usual) {
    private static final Pattern RULE = Pattern.compile("(?:([A-Za-z][A-Za-z-]*)\\s+)?(\\S.*?)\\s*=([^=]*)");
    private static final Pattern PATH = Pattern.compile("/[^*?]*|(/[^*?]*)?/\\*|\\*\\.[^*?/]+");

    /** @param method null for any */
    public record Rule(String method, String pattern, Duration limit) {
        boolean covers(String requestMethod, String path) {
            boolean head = "GET".equals(method) && requestMethod.equals("HEAD");
            if (method != null && !method.equals(requestMethod) && !head) return false;
            if (pattern.startsWith("*")) return path.endsWith(pattern.substring(1));
            if (pattern.endsWith("*")) return (path + "/").startsWith(pattern.substring(0, pattern.length() - 1));
            return path.equals(pattern);
        }

        @Override
        public String toString() {
            String time = limit.equals(Durations.OFF) ? "off" : limit.toString().substring(2).toLowerCase(Locale.ROOT);
            return (method == null ? "" : method + " ") + pattern + "=" + time;
        }

        /** The servlet order: an exact path, the longest prefix, an extension. Only "/*" yields to one. */
        int rank() {
            if (pattern.equals("/*")) return 0;
            if (pattern.startsWith("*")) return 1;
            return pattern.endsWith("*") ? pattern.length() : Integer.MAX_VALUE;
        }
    }

    /** @throws IllegalArgumentException with a message for the operator */
    public static Limits parse(String typed, Duration usual) {
        List<Rule> rules = new ArrayList<>();
        for (String text : typed.split("[,;\\r\\n]")) {
            if (text.isBlank()) continue;
            Rule rule = rule(text.strip());
            for (Rule other : rules) {
                if (other.equals(new Rule(rule.method, rule.pattern, other.limit))) throw refusal(text, "repeats a path. Keep one of the two");
            }
            rules.add(rule);
        }
        rules.sort(Comparator.comparingInt(Rule::rank).thenComparing(rule -> rule.method != null).reversed());
        return new Limits(List.copyOf(rules), usual);
    }

    private static Rule rule(String text) {
        Matcher parts = RULE.matcher(text);
        if (!parts.matches()) throw refusal(text, "is not a rule. Write it like /reports/*=5m, POST /import=10m, /events=off");
        if (!PATH.matcher(parts.group(2)).matches() || parts.group(2).matches(".*(\\s/|=|%(?!\\p{XDigit}{2})).*")) {
            throw refusal(text, "has no path pattern. Write it like /import, /reports/* or *.pdf, with commas between rules");
        }
        return new Rule(
                parts.group(1) == null ? null : parts.group(1).toUpperCase(Locale.ROOT),
                URIUtil.decodePath(parts.group(2)),
                Durations.limitOrOff(parts.group(3))
                        .orElseThrow(() -> refusal(text, "has no duration from 100ms to 24h. Write it like 5m or 1m30s, or off")));
    }

    private static IllegalArgumentException refusal(String rule, String reason) {
        return new IllegalArgumentException("In TIME_LIMITS, \"" + rule.strip() + "\" " + reason + ".");
    }

    /** @param path decoded, and with the application's own prefix */
    public Duration of(String method, String path) {
        for (Rule rule : rules) {
            if (rule.covers(method, path)) return rule.limit;
        }
        return usual;
    }
}
