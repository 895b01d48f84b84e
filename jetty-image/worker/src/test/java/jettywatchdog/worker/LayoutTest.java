package jettywatchdog.worker;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;

/** Dependencies between packages point one way. It reads the classes, so a qualified name counts too. */
class LayoutTest {
    private static final Map<String, Set<String>> MAY_USE = Map.of(
            "worker", Set.of("report", "session", "quarantine", "evidence", "clock", "support", "ajp"),
            "report", Set.of("quarantine", "evidence", "clock", "support"),
            "session", Set.of("clock", "support"),
            "quarantine", Set.of("clock", "support"),
            "evidence", Set.of("clock", "support"),
            "clock", Set.of("support"),
            "support", Set.of());
    private static final String PACKAGE = "jettywatchdog[.](?:worker[.])?(\\S+)";
    private static final Pattern USE = Pattern.compile("(?m)^ +" + PACKAGE + " +-> +(?:" + PACKAGE + ")?");

    @Test
    void eachPackageUsesOnlyThoseBelowIt() {
        StringWriter report = new StringWriter();
        PrintWriter out = new PrintWriter(report);
        assertEquals(0, ToolProvider.findFirst("jdeps").orElseThrow().run(out, out, "-verbose:package", "target/classes"));

        Set<String> packages = new HashSet<>();
        List<String> forbidden = new ArrayList<>();
        for (Matcher use = USE.matcher(report.toString()); use.find(); ) {
            packages.add(use.group(1));
            if (use.group(2) == null) continue;
            if (!MAY_USE.getOrDefault(use.group(1), Set.of()).contains(use.group(2))) forbidden.add(use.group(1) + " uses " + use.group(2));
        }
        assertEquals(MAY_USE.keySet(), packages);
        assertEquals(List.of(), forbidden);
    }
}
