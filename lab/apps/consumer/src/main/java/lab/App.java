package lab;

import java.util.concurrent.atomic.AtomicLong;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.springframework.amqp.rabbit.annotation.Queue;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.event.EventListener;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/**
 * Consumes the topic lab.name from the broker lab.broker, and prints "@EVENT MILLIS ID" as it works.
 * GET /send?message=ID publishes. Also built for Spring Boot 2.3, so it stays Java 8.
 */
@SpringBootApplication(proxyBeanMethods = false)
@EnableScheduling
@RestController
public class App {
  private static final String TOPIC = System.getProperty("lab.name");
  private static final long MESSAGE_MS = 100;
  private static final AtomicLong nextMessageMs = new AtomicLong(MESSAGE_MS);

  public static void main(String[] args) {
    SpringApplication.run(App.class, args);
    print("ready", "");
  }

  @EventListener
  public void onEvent(ApplicationEvent event) {
    if (event.getClass().getName().startsWith("nacosprestop.")) print(event.getClass().getSimpleName(), "");
  }

  /** Makes the next message outlast a short hold. */
  @GetMapping("/slow-down")
  public void slowDown() {
    nextMessageMs.set(4000);
  }

  @Scheduled(fixedRate = 200)
  public void atRate() {
    work("task", "rate", 50);
  }

  /** Nearly always running, so that a pause finds it at work. */
  @Scheduled(fixedDelay = 1)
  public void withDelay() {
    work("task", "delay", 500);
  }

  @Scheduled(cron = "* * * * * *")
  public void byCron() {
    work("task", "cron", 50);
  }

  static void consume(String message) {
    work("message", message, nextMessageMs.getAndSet(MESSAGE_MS));
  }

  static void work(String kind, String id, long ms) {
    print(kind + "-started", id);
    try {
      Thread.sleep(ms);
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
    print(kind + "-finished", id);
  }

  static void print(String event, String id) {
    System.out.println("@" + event + " " + System.currentTimeMillis() + " " + id);
  }

  @RestController
  @ConditionalOnProperty(name = "lab.broker", havingValue = "kafka")
  static class Kafka {
    @Autowired KafkaTemplate<String, String> kafka;

    @KafkaListener(topics = "${lab.name}", groupId = "${lab.name}")
    public void onMessage(String message) {
      consume(message);
    }

    @GetMapping("/send")
    public void send(@RequestParam("message") String message) throws Exception {
      kafka.send(TOPIC, message, message).get();
    }
  }

  @RestController
  @ConditionalOnProperty(name = "lab.broker", havingValue = "rabbitmq")
  static class Rabbit {
    @Autowired RabbitTemplate rabbit;

    @RabbitListener(queuesToDeclare = @Queue("${lab.name}"))
    public void onMessage(String message) {
      consume(message);
    }

    @GetMapping("/send")
    public void send(@RequestParam("message") String message) {
      rabbit.convertAndSend(TOPIC, message);
    }
  }

  @RestController
  @ConditionalOnProperty(name = "lab.broker", havingValue = "rocketmq")
  @RocketMQMessageListener(
      topic = "${lab.name}", consumerGroup = "${lab.name}", consumeThreadNumber = 1, consumeThreadMax = 1)
  public static class Rocket implements RocketMQListener<String> {
    @Autowired RocketMQTemplate rocket;

    @Override
    public void onMessage(String message) {
      consume(message);
    }

    @GetMapping("/send")
    public void send(@RequestParam("message") String message) {
      rocket.syncSend(TOPIC, message);
    }
  }
}
