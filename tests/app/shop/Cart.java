package shop;

import jakarta.servlet.ServletException;
import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpSession;
import java.io.IOException;
import java.io.InvalidClassException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Vector;

/** Keeps a list in the session, and changes it without setAttribute. Answers with the user and the list. */
@WebServlet({"/cart/*", "/private/*"})
public class Cart extends HttpServlet {
    private static final long serialVersionUID = 1;

    static final class Items implements Serializable {
        private static final long serialVersionUID = 1;
        final ArrayList<String> names = new ArrayList<>();

        /** As after a deploy that has changed the class. */
        private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
            in.defaultReadObject();
            if (Files.exists(Path.of("items-have-changed"))) throw new InvalidClassException("shop.Cart$Items", "it has changed");
        }
    }

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException, ServletException {
        response.setHeader("X-Worker", Shop.WORKER);
        HttpSession session = request.getSession();
        String item = request.getParameter("item");
        if (request.getPathInfo().equals("/blank")) return;
        if (session.getAttribute("items") == null) session.setAttribute("items", new Items());
        Items items = (Items) session.getAttribute("items");
        switch (request.getPathInfo()) {
            case "/add" -> items.names.add(item);
            case "/add-after-headers" -> {
                response.flushBuffer();
                items.names.add(item);
            }
            case "/add-and-end-late" -> {
                items.names.add(item);
                Runaways.sleep(2500);
            }
            case "/hold" -> {
                Vector<String> shelf = new Vector<>();
                session.setAttribute("shelf", shelf);
                synchronized (shelf) {
                    Files.writeString(Path.of(item), "held");
                    while (Files.exists(Path.of(item))) Runaways.sleep(50);
                }
            }
            case "/add-when-told" -> {
                items.names.add(item);
                Files.writeString(Path.of(item), "waiting");
                while (Files.exists(Path.of(item))) Runaways.sleep(50);
            }
            case "/colour" -> {
                if (item != null) session.setAttribute("colour", item);
                response.getWriter().print(session.getAttribute("colour") + " ");
            }
            case "/spoil" -> session.setAttribute("printer", new Object());
            case "/new-id" -> request.changeSessionId();
            case "/timeout" -> session.setMaxInactiveInterval(Integer.parseInt(item));
            case "/logout" -> session.invalidate();
            default -> { }
        }
        response.getWriter().print(request.getRemoteUser() + " " + items.names);
    }
}
