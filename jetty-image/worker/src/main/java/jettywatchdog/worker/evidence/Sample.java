package jettywatchdog.worker.evidence;

import java.util.List;
import java.util.Map;
import jettywatchdog.worker.clock.NativeThread;
import org.eclipse.jetty.server.Context;

/** Where a thread was at one moment. */
public record Sample(Thread.State state, List<StackTraceElement> stack, boolean wantsCpu) {
    private static final List<String> START_UP = List.of(
            ".<clinit>",
            "java.lang.ClassLoader.defineClass",
            "org.apache.jasper.JspCompilationContext.compile",
            "org.apache.jasper.servlet.JspServletWrapper.getServlet",
            "servlet.ServletHolder.initServlet",
            "DefaultSingletonBeanRegistry.getSingleton");

    static Sample of(NativeThread thread) {
        boolean wantsCpu = thread.wantsCpu();
        return new Sample(thread.thread.getState(), List.of(thread.thread.getStackTrace()), wantsCpu);
    }

    /** In work that each JVM does once. A successor would only have to do it again. */
    boolean isStartingUp() {
        return stack.stream()
                .map(frame -> frame.getClassName() + "." + frame.getMethodName())
                .anyMatch(method -> START_UP.stream().anyMatch(method::endsWith));
    }

    /** Or for a class that another thread initialises, which Java shows as running. */
    public boolean waitsForALock() {
        if (wantsCpu || stack.isEmpty()) return false;
        if (state == Thread.State.RUNNABLE) return !stack.getFirst().getClassName().matches("(sun\\.nio|java\\.net|java\\.io)\\..*");
        return state == Thread.State.BLOCKED || stack.stream().anyMatch(frame -> frame.getClassName().startsWith("java.util.concurrent.locks.Reentrant"));
    }

    public Map<String, Object> toJson(Context application) {
        return Map.of("state", state.name(), "stack", Frames.of(stack, application), "on_cpu", wantsCpu);
    }
}
