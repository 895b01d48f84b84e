package shop;

import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Three kinds of start-up that each worker does at a first request, and that take 3 s. */
@WebServlet("/lazy/*")
public class Lazy extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static boolean catalogueIsLoaded;

    private static final class Prices {
        static {
            Runaways.sleep(3000);
        }

        static void load() {}
    }

    @Override
    public void init() {
        Runaways.sleep(3000);
    }

    private static synchronized void loadCatalogue() throws InterruptedException {
        if (!catalogueIsLoaded) Thread.sleep(3000);
        catalogueIsLoaded = true;
    }

    /** No start-up, though each request has a path of its own. */
    private static void findOrder() throws InterruptedException {
        Thread.sleep(3000);
    }

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
        try {
            if (request.getPathInfo().equals("/prices")) Prices.load();
            if (request.getPathInfo().equals("/catalogue")) loadCatalogue();
            if (request.getPathInfo().startsWith("/orders/")) findOrder();
        } catch (InterruptedException e) {
            throw new IOException(e);
        }
        response.getWriter().print("loaded");
    }
}
