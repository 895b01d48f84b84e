package shop;

import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** Answers with the application's view of the request, one name=value to a line. */
@WebServlet("/mirror/*")
public class Mirror extends HttpServlet {
    private static final long serialVersionUID = 1;

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
        Map<String, Object> view = new TreeMap<>();
        view.put("method", request.getMethod());
        view.put("protocol", request.getProtocol());
        view.put("url", request.getRequestURL());
        view.put("path", request.getServletPath() + " " + request.getPathInfo());
        view.put("query", request.getQueryString());
        view.put("server", request.getScheme() + " " + request.getServerName() + " " + request.getServerPort());
        view.put("secure", request.isSecure());
        view.put("length", request.getContentLengthLong());
        view.put("type", request.getContentType());
        view.put("locale", request.getLocale());
        view.put("session", request.getRequestedSessionId());
        for (String name : Collections.list(request.getHeaderNames())) {
            view.put("header " + name.toLowerCase(Locale.ROOT), "[" + String.join("|", Collections.list(request.getHeaders(name))) + "]");
        }
        if (request.getCookies() != null) {
            for (var cookie : request.getCookies()) view.put("cookie " + cookie.getName(), cookie.getValue());
        }
        request.getParameterMap().forEach((name, values) -> view.put("parameter " + name, Arrays.asList(values)));
        view.put("body", Shop.summary(request.getInputStream()));

        response.setContentType("text/plain;charset=utf-8");
        for (var entry : view.entrySet()) response.getWriter().print(entry + "\n");
    }
}
