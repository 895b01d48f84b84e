package jettywatchdog.worker.evidence;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.server.Context;

/** A stack as text, in which a compiled JSP points to the line of its own source. */
public final class Frames {
    private static final int MOST_FRAMES = 256;

    /** In a source map (JSR 45): first JSP line, #file, number of lines, first Java line, Java lines for each. */
    private static final Pattern MAPPING = Pattern.compile("(?m)^(\\d+)(?:#(\\d+))?(?:,(\\d+))?:(\\d+)(?:,(\\d+))?$");

    private Frames() {}

    /** A deep stack loses its middle: a recursion's caller is as telling as its innermost call. */
    public static List<String> of(List<StackTraceElement> stack, Context application) {
        List<StackTraceElement> frames = new ArrayList<>(stack);
        if (frames.size() > MOST_FRAMES) frames.subList(MOST_FRAMES / 2, frames.size() - MOST_FRAMES / 2).clear();
        return frames.stream().map(frame -> frame.getClassName() + "." + frame.getMethodName() + "(" + source(frame, application) + ")").toList();
    }

    private static String source(StackTraceElement frame, Context application) {
        if (frame.isNativeMethod()) return "Native Method";
        if (frame.getFileName() == null) return "Unknown Source";
        String java = frame.getFileName() + (frame.getLineNumber() < 0 ? "" : ":" + frame.getLineNumber());
        if (application == null || !frame.getClassName().startsWith("org.apache.jsp.")) return java;
        Path compiled = application.getTempDirectory().toPath().resolve("jsp/" + frame.getClassName().replace('.', '/') + ".class");
        try {
            return jspLine(new String(Files.readAllBytes(compiled), UTF_8), frame.getLineNumber()).orElse(java);
        } catch (IOException precompiled) {
            return java;
        }
    }

    /** The source map lies in the class file as plain text. */
    static Optional<String> jspLine(String classFile, int javaLine) {
        String map = classFile.substring(Math.max(0, classFile.lastIndexOf("SMAP\n")));
        String file = "0";
        for (Matcher mapping = MAPPING.matcher(map); mapping.find(); ) {
            if (mapping.group(2) != null) file = mapping.group(2);
            int step = Math.max(1, number(mapping.group(5)));
            int offset = javaLine - number(mapping.group(4));
            if (offset < 0 || offset >= number(mapping.group(3)) * step) continue;
            Matcher path = Pattern.compile("(?m)^\\+ " + file + " .*\\n/?(.*)$").matcher(map);
            if (path.find()) return Optional.of("/" + path.group(1) + ":" + (number(mapping.group(1)) + offset / step));
        }
        return Optional.empty();
    }

    private static int number(String text) {
        return text == null ? 1 : Integer.parseInt(text);
    }
}
