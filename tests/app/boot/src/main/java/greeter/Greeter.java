package greeter;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpSession;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.web.servlet.support.SpringBootServletInitializer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.support.RequestContextUtils;

@SpringBootApplication
@RestController
public class Greeter extends SpringBootServletInitializer {
    public static void main(String[] arguments) {
        SpringApplication.run(Greeter.class, arguments);
    }

    @Bean
    @Lazy
    String[] stock() throws InterruptedException {
        Thread.sleep(4000);
        return new String[] {"tea"};
    }

    @GetMapping("/stock")
    Object show(HttpServletRequest request) {
        return RequestContextUtils.findWebApplicationContext(request).getBean("stock");
    }

    @GetMapping("/visit")
    Map<String, Integer> visit(HttpSession session) {
        int visits = session.getAttribute("visits") instanceof Integer before ? before + 1 : 1;
        session.setAttribute("visits", visits);
        return Map.of("visits", visits);
    }
}
