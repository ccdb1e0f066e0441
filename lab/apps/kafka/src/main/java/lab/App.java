package lab;

import java.util.Properties;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.server.common.MetadataVersion;

/** Kafka on port 9092 of the address in lab.ip, with its data in the working directory. */
public class App {
  public static void main(String[] args) {
    String ip = System.getProperty("lab.ip");
    Properties settings = new Properties();
    settings.put("process.roles", "broker,controller");
    settings.put("node.id", "1");
    settings.put("controller.quorum.voters", "1@127.0.0.1:9093");
    settings.put("controller.listener.names", "CONTROLLER");
    settings.put("listeners", "PLAINTEXT://" + ip + ":9092,CONTROLLER://127.0.0.1:9093");
    settings.put("log.dirs", System.getProperty("user.dir") + "/data");
    settings.put("log.cleaner.enable", "false");
    settings.put("num.partitions", "2");
    settings.put("offsets.topic.num.partitions", "1");
    settings.put("offsets.topic.replication.factor", "1");
    settings.put("group.initial.rebalance.delay.ms", "0");
    KafkaConfig config = new KafkaConfig(settings);

    StorageTool.formatCommand(
        System.out,
        StorageTool.configToLogDirectories(config),
        StorageTool.buildMetadataProperties(Uuid.randomUuid().toString(), config),
        MetadataVersion.latest(),
        false);
    new KafkaRaftServer(config, Time.SYSTEM).startup();
    System.out.println("@ready " + System.currentTimeMillis());
  }
}
