package lab;

import org.apache.rocketmq.broker.BrokerController;
import org.apache.rocketmq.common.BrokerConfig;
import org.apache.rocketmq.common.MQVersion;
import org.apache.rocketmq.common.namesrv.NamesrvConfig;
import org.apache.rocketmq.namesrv.NamesrvController;
import org.apache.rocketmq.remoting.netty.NettyClientConfig;
import org.apache.rocketmq.remoting.netty.NettyServerConfig;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.store.config.MessageStoreConfig;

/** RocketMQ with its name server on port 9876 of the address in lab.ip, and its data under user.home. */
public class App {
  public static void main(String[] args) throws Exception {
    System.setProperty(RemotingCommand.REMOTING_VERSION_KEY, Integer.toString(MQVersion.CURRENT_VERSION));
    NamesrvController names = new NamesrvController(new NamesrvConfig(), listeningOn(9876));
    names.initialize();
    names.start();

    BrokerConfig config = new BrokerConfig();
    config.setBrokerName("lab");
    config.setBrokerIP1(System.getProperty("lab.ip"));
    config.setNamesrvAddr("127.0.0.1:9876");
    MessageStoreConfig store = new MessageStoreConfig();
    store.setMappedFileSizeCommitLog(16 << 20);
    store.setMaxHashSlotNum(1000);
    store.setMaxIndexNum(100_000);
    BrokerController broker = new BrokerController(config, listeningOn(10911), new NettyClientConfig(), store);
    broker.initialize();
    broker.start();
    broker.getTopicConfigManager().createTopicInSendMessageBackMethod(System.getProperty("lab.name"), 2, 6, 0);
    System.out.println("@ready " + System.currentTimeMillis());
  }

  private static NettyServerConfig listeningOn(int port) {
    NettyServerConfig config = new NettyServerConfig();
    config.setListenPort(port);
    return config;
  }
}
